// A step of Cahn and Hilliard's equation on a periodic grid, with the chemical potential worked out in place.
extern "C" __global__ void spinodal(const float* __restrict__ c, float* __restrict__ next, int n, float dt) {
    auto wrap = [=](int i) { return i < 0 ? i + n : i >= n ? i - n : i; };
    auto at = [=](int x, int y) { return c[wrap(y) * n + wrap(x)]; };
    auto potential = [=](int x, int y) {
        float v = at(x, y);
        return v * v * v - v - 0.5f * (at(x - 1, y) + at(x + 1, y) + at(x, y - 1) + at(x, y + 1) - 4 * v);
    };
    int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
#pragma unroll
    for (int y = top; y < top + ROWS; y++) {
        float around = potential(x - 1, y) + potential(x + 1, y) + potential(x, y - 1) + potential(x, y + 1);
        next[y * n + x] = at(x, y) + dt * (around - 4 * potential(x, y));
    }
}
