// The share of the sky that each cell of a terrain sees: the highest horizon in eight directions, at growing distances.
constexpr int unroll = UNROLL;

extern "C" __global__ void sky_view(cudaTextureObject_t heights, float* shares, int n, float growth) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float own = tex2D<float>(heights, x + 0.5f, y + 0.5f), hidden = 0;
#pragma unroll 1
    for (int direction = 0; direction < 8; direction++) {
        float dx = __cosf(0.7853982f * direction), dy = __sinf(0.7853982f * direction), distance = 1, slope = 0;
#pragma unroll unroll
        for (int step = 0; step < 12; step++) {
            float height = tex2D<float>(heights, x + 0.5f + distance * dx, y + 0.5f + distance * dy);
            slope = fmaxf(slope, __fdividef(height - own, distance));
            distance = distance * growth + 1;
        }
        hidden += slope * rsqrtf(1 + slope * slope);
    }
    shares[y * n + x] = 1 - hidden / 8;
}
