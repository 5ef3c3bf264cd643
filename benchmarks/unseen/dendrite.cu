// A crystal growing in an undercooled melt, by Kobayashi's phase field with fourfold anisotropy on a torus. A block
// works out the fluxes of its tile and a rim, with the normal's angle from atan2 or (ALGEBRAIC) never formed.
extern "C" __global__ void __launch_bounds__(BX * BY)
dendrite(const float* __restrict__ phase, const float* __restrict__ heat, float* __restrict__ next_phase,
         float* __restrict__ next_heat, int n, float dt, float dx) {
    __shared__ float field[BY + 4][BX + 4], flux_x[BY + 2][BX + 2], flux_y[BY + 2][BX + 2];
    int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * BX, top = blockIdx.y * BY;
    auto at = [n](int x, int y) { return (y & (n - 1)) * n + (x & (n - 1)); };
    for (int i = ty * BX + tx; i < (BX + 4) * (BY + 4); i += BX * BY)
        field[i / (BX + 4)][i % (BX + 4)] = phase[at(left + i % (BX + 4) - 2, top + i / (BX + 4) - 2)];
    __syncthreads();
    float half = 0.5f / dx;
    for (int i = ty * BX + tx; i < (BX + 2) * (BY + 2); i += BX * BY) {
        int x = i % (BX + 2), y = i / (BX + 2);
        float gx = (field[y + 1][x + 2] - field[y + 1][x]) * half, gy = (field[y + 2][x + 1] - field[y][x + 1]) * half;
        float s, c;
#if ALGEBRAIC
        float inverse = 1 / (gx * gx + gy * gy + 1e-12f), c2 = (gx * gx - gy * gy) * inverse;
        s = 4 * c2 * gx * gy * inverse, c = 2 * c2 * c2 - 1;
#else
        sincosf(4 * atan2f(gy, gx), &s, &c);
#endif
        float width = 0.01f * (1 + 0.05f * c), turn = -0.002f * s;
        flux_x[y][x] = width * (width * gx - turn * gy), flux_y[y][x] = width * (width * gy + turn * gx);
    }
    __syncthreads();
    int x = left + tx, y = top + ty;
    float p = field[ty + 2][tx + 2], t = heat[at(x, y)], drive = 0.2865f * atanf(10 * (1 - t));
    float spread = flux_x[ty + 1][tx + 2] - flux_x[ty + 1][tx] + flux_y[ty + 2][tx + 1] - flux_y[ty][tx + 1];
    float growth = dt * (1 / 3e-4f) * (spread * half + p * (1 - p) * (p - 0.5f + drive));
    float around = heat[at(x - 1, y)] + heat[at(x + 1, y)] + heat[at(x, y - 1)] + heat[at(x, y + 1)];
    next_phase[at(x, y)] = p + growth;
    next_heat[at(x, y)] = t + 4 * dt * half * half * (around - 4 * t) + 1.8f * growth;
}
