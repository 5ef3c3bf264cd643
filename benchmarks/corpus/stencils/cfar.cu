// Radar detection at a constant false alarm rate: a cell of the range-Doppler map is compared with the mean of a 17 x 9
// window less its guard cells. METHOD 0 reads global memory, 1 a shared tile, and 2 sums the tile's columns first.
constexpr int RX = 8, RY = 4, GX = 2, GY = 1, W = BX + 2 * RX;
constexpr int CELLS = (2 * RX + 1) * (2 * RY + 1) - (2 * GX + 1) * (2 * GY + 1);

extern "C" __global__ void __launch_bounds__(BX * BY)
cfar(const float* __restrict__ power, unsigned* __restrict__ detections, float* __restrict__ decibels, int ranges,
     int dopplers, float factor) {
    const int tx = threadIdx.x, ty = threadIdx.y, x0 = blockIdx.x * BX, y0 = blockIdx.y * BY;
    const float* map = power + (size_t)blockIdx.z * dopplers * ranges;
    auto fetch = [&](int x, int y) { return map[(y & (dopplers - 1)) * ranges + min(max(x, 0), ranges - 1)]; };
#if METHOD
    __shared__ float tile[BY + 2 * RY][W];
    for (int y = ty; y < BY + 2 * RY; y += BY)
        for (int x = tx; x < W; x += BX) tile[y][x] = fetch(x0 + x - RX, y0 + y - RY);
    __syncthreads();
    auto at = [&](int dx, int dy) { return tile[ty + RY + dy][tx + RX + dx]; };
#else
    auto at = [&](int dx, int dy) { return fetch(x0 + tx + dx, y0 + ty + dy); };
#endif
    float noise = 0;
#if METHOD == 2
    __shared__ float whole[BY][W], outer[BY][W];
    for (int x = tx; x < W; x += BX) {
        float near = 0, far = 0;
#pragma unroll
        for (int dy = -RY; dy <= RY; dy++) (abs(dy) <= GY ? near : far) += tile[ty + RY + dy][x];
        whole[ty][x] = near + far, outer[ty][x] = far;
    }
    __syncthreads();
#pragma unroll
    for (int dx = -RX; dx <= RX; dx++) noise += abs(dx) <= GX ? outer[ty][tx + RX + dx] : whole[ty][tx + RX + dx];
#else
    for (int dy = -RY; dy <= RY; dy++)
#pragma unroll
        for (int dx = -RX; dx <= RX; dx++)
            if (abs(dx) > GX || abs(dy) > GY) noise += at(dx, dy);
#endif
    noise *= 1.0f / CELLS;
    float here = at(0, 0);
    bool hit = here > factor * noise && here >= fmaxf(fmaxf(at(-1, 0), at(1, 0)), fmaxf(at(0, -1), at(0, 1)));
    size_t cell = ((size_t)blockIdx.z * dopplers + y0 + ty) * ranges + x0 + tx;
    unsigned mask = __ballot_sync(~0u, hit);
    if (tx % 32 == 0) detections[cell / 32] = mask;
    if (hit) decibels[cell] = 10 * log10f(here / noise);
}
