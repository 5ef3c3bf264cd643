// Over-relaxation of one colour of a pressure equation with varying coefficients. PACKED stores the colours apart.
extern "C" __global__ void red_black(double* pressure, const double* __restrict__ east, const double* __restrict__ north,
                                     const double* __restrict__ source, int n) {
    int half = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, x = 2 * half + y % 2;
    if (x < 1 || y < 1 || x > n - 2 || y > n - 2) return;
    auto at = [n](int x, int y) { return PACKED ? ((x + y) % 2 * n + y) * (n / 2) + x / 2 : y * n + x; };
    int here = at(x, y);
    double e = east[here], w = east[at(x - 1, y)], up = north[here], down = north[at(x, y - 1)];
    double sum = e * pressure[at(x + 1, y)] + w * pressure[at(x - 1, y)] + up * pressure[at(x, y + 1)] + down * pressure[at(x, y - 1)];
    pressure[here] += 1.7 * ((sum + source[here]) / (e + w + up + down + 0.1) - pressure[here]);
}
