// Incompressible flow on a curvilinear grid: a Jacobi sweep of the pressure equation, with 19 points and ten
// coefficients a cell, as in Himeno's benchmark. A thread takes PLANES cells, and a warp sums its squared residuals.
#define IDX(i, j, k) (((i) * nj + (j)) * nk + (k))
#define P(di, dj, dk) p[IDX(i + (di), j + (dj), k + (dk))]
#define AT(array, n) array[(n) * cells + IDX(i, j, k)]

extern "C" __global__ void curvilinear_poisson(const float* a, const float* b, const float* c, const float* p,
                                               const float* source, const float* fluid, float* next, float* residuals,
                                               int ni, int nj, int nk, float omega) {
    int k = blockIdx.x * blockDim.x + threadIdx.x + 1, j = blockIdx.y * blockDim.y + threadIdx.y + 1;
    int cells = ni * nj * nk;
    float squares = 0;
    for (int i = blockIdx.z * PLANES + 1; i <= (blockIdx.z + 1) * PLANES; i++) {
        float s = AT(a, 0) * P(1, 0, 0) + AT(a, 1) * P(0, 1, 0) + AT(a, 2) * P(0, 0, 1)
                + AT(b, 0) * (P(1, 1, 0) - P(1, -1, 0) - P(-1, 1, 0) + P(-1, -1, 0))
                + AT(b, 1) * (P(0, 1, 1) - P(0, -1, 1) - P(0, 1, -1) + P(0, -1, -1))
                + AT(b, 2) * (P(1, 0, 1) - P(-1, 0, 1) - P(1, 0, -1) + P(-1, 0, -1))
                + AT(c, 0) * P(-1, 0, 0) + AT(c, 1) * P(0, -1, 0) + AT(c, 2) * P(0, 0, -1) + AT(source, 0);
        float change = (s * AT(a, 3) - P(0, 0, 0)) * AT(fluid, 0);
        squares += change * change;
        AT(next, 0) = P(0, 0, 0) + omega * change;
    }
    for (int d = 16; d > 0; d /= 2) squares += __shfl_down_sync(~0u, squares, d);
    if (threadIdx.x % 32 == 0) residuals[((blockIdx.z * (nj - 2) + j - 1) * (nk - 2) + k - 1) / 32] = squares;
}
