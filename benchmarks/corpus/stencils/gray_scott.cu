// A step of Gray-Scott reaction and diffusion on a torus, with a nine-point Laplacian. A thread takes ROWS rows.
extern "C" __global__ void gray_scott(const float2* __restrict__ now, float2* __restrict__ next, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    auto wrap = [&](int c) { return c < 0 ? c + n : c >= n ? c - n : c; };
    float2 cell[ROWS + 2][3];
    for (int r = 0; r < ROWS + 2; r++)
        for (int c = 0; c < 3; c++) cell[r][c] = now[wrap(top + r - 1) * n + wrap(x + c - 1)];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        float u = cell[r + 1][1].x, v = cell[r + 1][1].y, du = 0, dv = 0;
        for (int k = 0; k < 9; k++) {
            float w = k == 4 ? -1.0f : k % 2 ? 0.2f : 0.05f;
            du += w * cell[r + k / 3][k % 3].x, dv += w * cell[r + k / 3][k % 3].y;
        }
        next[(top + r) * n + x] = {u + du - u * v * v + 0.055f * (1 - u), v + 0.5f * dv + u * v * v - 0.117f * v};
    }
}
