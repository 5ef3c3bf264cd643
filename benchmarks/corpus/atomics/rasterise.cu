// A visibility buffer for small triangles: LANES threads walk a triangle's bounding box, and each covered pixel keeps the least
// depth, with the triangle's number in the low half of the word.
__device__ float edge(float4 a, float4 b, float x, float y) { return (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x); }

extern "C" __global__ void rasterise(const float4* __restrict__ vertices, const int* __restrict__ corners,
                                     unsigned long long* visible, int triangles, int side) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, t = thread / LANES;
    if (t >= triangles) return;
    float4 a = vertices[corners[3 * t]], b = vertices[corners[3 * t + 1]], c = vertices[corners[3 * t + 2]];
    float area = edge(a, b, c.x, c.y);
    if (area <= 0) return;
    int left = max(0, (int)ceilf(fminf(a.x, fminf(b.x, c.x)) - 0.5f)), top = max(0, (int)ceilf(fminf(a.y, fminf(b.y, c.y)) - 0.5f));
    int right = min(side - 1, (int)floorf(fmaxf(a.x, fmaxf(b.x, c.x)) - 0.5f));
    int bottom = min(side - 1, (int)floorf(fmaxf(a.y, fmaxf(b.y, c.y)) - 0.5f));
    constexpr int ACROSS = LANES < 4 ? LANES : 4, DOWN = LANES / ACROSS;
    float inverse = 1 / area;
    for (int y = top + thread % LANES / ACROSS; y <= bottom; y += DOWN)
        for (int x = left + thread % ACROSS; x <= right; x += ACROSS) {
            float u = edge(b, c, x + 0.5f, y + 0.5f), v = edge(c, a, x + 0.5f, y + 0.5f), w = area - u - v;
            if (u < 0 || v < 0 || w < 0) continue;
            float depth = (u * a.z + v * b.z + w * c.z) * inverse;
            atomicMin(&visible[y * side + x], (unsigned long long)__float_as_uint(depth) << 32 | t);
        }
}
