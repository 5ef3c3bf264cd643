// List-mode PET reconstruction: LANES threads project the image along an event's line by Joseph's method, and spread
// the reciprocal back along it, in floats or (FIXED) in integers, whose sums repeat exactly. Lengths are in voxels.
constexpr int N = 160, SLICES = 96, CRYSTALS = 576;
constexpr float RADIUS = 130;

__device__ float3 crystal(int around, int ring) {
    float s, c;
    sincospif(2.0f * around / CRYSTALS, &s, &c);
    return {N / 2 + RADIUS * c, N / 2 + RADIUS * s, 2 * ring + 0.5f};
}

template <class Visit>
__device__ void march(float3 a, float3 b, Visit visit) {
    bool along_x = fabsf(b.x - a.x) >= fabsf(b.y - a.y);
    if (!along_x) a = {a.y, a.x, a.z}, b = {b.y, b.x, b.z};
    int major = along_x ? 1 : N, minor = along_x ? N : 1;
    float dy = (b.y - a.y) / (b.x - a.x), dz = (b.z - a.z) / (b.x - a.x), step = sqrtf(1 + dy * dy + dz * dz);
    for (int x = threadIdx.x % LANES; x < N; x += LANES) {
        float y = a.y + (x - a.x) * dy, z = a.z + (x - a.x) * dz;
        if (!(y >= 0 && y < N - 1 && z >= 0 && z < SLICES - 1)) continue;
        int j = y, k = z, at = k * N * N + j * minor + x * major;
        float v = y - j, w = z - k;
        visit(at, step * (1 - v) * (1 - w));
        visit(at + minor, step * v * (1 - w));
        visit(at + N * N, step * (1 - v) * w);
        visit(at + N * N + minor, step * v * w);
    }
}

extern "C" __global__ void list_mode(const ushort4* __restrict__ events, const float* __restrict__ image,
                                     float* __restrict__ update) {
    ushort4 e = events[(blockIdx.x * blockDim.x + threadIdx.x) / LANES];
    float3 a = crystal(e.x, e.y), b = crystal(e.z, e.w);
    float expected = 0;
    march(a, b, [&](int at, float weight) { expected += weight * image[at]; });
    for (int step = LANES / 2; step; step /= 2) expected += __shfl_xor_sync(~0u, expected, step);
    float ratio = 1 / (expected + 0.1f);
    march(a, b, [&](int at, float weight) {
        if (FIXED) atomicAdd((unsigned*)update + at, __float2uint_rn(weight * ratio * 1048576));
        else atomicAdd(update + at, weight * ratio);
    });
}
