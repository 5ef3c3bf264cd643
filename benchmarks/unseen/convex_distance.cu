// Motion planning in the plane: the clearance between two convex hulls at a relative pose, by Gilbert, Johnson and
// Keerthi's walk; zero if they overlap. With STAGE a block copies the library of shapes to shared memory.
constexpr int SHAPES = 48, CORNERS = 16, UNROLLED = UNROLL;

__device__ float dot(float2 a, float2 b) { return a.x * b.x + a.y * b.y; }
__device__ float cross(float2 a, float2 b) { return a.x * b.y - a.y * b.x; }

__device__ float2 support(const float2* hull, int n, float2 direction) {
    float2 best = hull[0];
    float most = dot(best, direction);
#pragma unroll UNROLLED
    for (int i = 1; i < n; i++) {
        float2 p = hull[i];
        if (dot(p, direction) > most) most = dot(p, direction), best = p;
    }
    return best;
}

__device__ float2 nearest(float2 a, float2 b) {
    float2 e = {b.x - a.x, b.y - a.y};
    float t = __saturatef(-dot(a, e) / fmaxf(dot(e, e), 1e-20f));
    return {a.x + t * e.x, a.y + t * e.y};
}

extern "C" __global__ void convex_distance(const float2* __restrict__ library, const int* __restrict__ sizes,
                                           const int2* pairs, const float* poses, float* clearance, int n) {
#if STAGE
    __shared__ float2 hulls[SHAPES * (CORNERS + 1)];
    for (int i = threadIdx.x; i < SHAPES * CORNERS; i += blockDim.x) hulls[i + i / CORNERS] = library[i];
    __syncthreads();
#else
    const float2* hulls = library;
#endif
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    if (id >= n) return;
    int2 pair = pairs[id];
    int first = sizes[pair.x], second = sizes[pair.y];
    float x = poses[id], y = poses[n + id], s, c;
    __sincosf(poses[2 * n + id], &s, &c);
    auto against = [&](float2 v) {
        float2 p = support(hulls + pair.x * (CORNERS + STAGE), first, {-v.x, -v.y});
        float2 q = support(hulls + pair.y * (CORNERS + STAGE), second, {c * v.x + s * v.y, c * v.y - s * v.x});
        return float2{p.x - (c * q.x - s * q.y + x), p.y - (s * q.x + c * q.y + y)};
    };
    float2 a = against({-x, -y}), b = a, v = a;
    for (int step = 0; step < 20; step++) {
        float2 w = against(v);
        if (dot(v, v) - dot(v, w) <= 1e-4f * dot(v, v) + 1e-10f) break;
        float ab = cross(a, b), bw = cross(b, w), wa = cross(w, a);
        if (step > 0 && ab * bw > 0 && ab * wa > 0) {
            v = {0, 0};
            break;
        }
        float2 with_a = nearest(a, w), with_b = nearest(b, w);
        if (dot(with_a, with_a) <= dot(with_b, with_b)) b = w, v = with_a;
        else a = w, v = with_b;
    }
    clearance[id] = sqrtf(dot(v, v));
}
