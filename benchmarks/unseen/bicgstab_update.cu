// The end of a BiCGStab iteration with a diagonal preconditioner, fused: the new solution and residual, and each
// block's share of the two products that the next one needs. A thread strides over the grid, VEC doubles at a time.
struct alignas(8 * VEC) Vector { double v[VEC]; };
constexpr int UNROLLED = UNROLL;

extern "C" __global__ void __launch_bounds__(256)
bicgstab_update(const Vector* __restrict__ p, const Vector* __restrict__ s, const Vector* __restrict__ t,
                const Vector* __restrict__ shadow, const Vector* __restrict__ inverse_diagonal,
                const double* __restrict__ products, Vector* __restrict__ x, Vector* __restrict__ r, double2* partial,
                int count) {
    __shared__ double2 sums[8];
    double alpha = products[0] / products[1], omega = products[2] / products[3], norm = 0, rho = 0;
#pragma unroll UNROLLED
    for (int i = blockIdx.x * 256 + threadIdx.x; i < count; i += gridDim.x * 256) {
        Vector pi = p[i], si = s[i], ti = t[i], hi = shadow[i], di = inverse_diagonal[i], xi = x[i], ri;
        for (int k = 0; k < VEC; k++) {
            xi.v[k] += di.v[k] * (alpha * pi.v[k] + omega * si.v[k]);
            ri.v[k] = si.v[k] - omega * ti.v[k];
            norm += ri.v[k] * ri.v[k], rho += ri.v[k] * hi.v[k];
        }
        x[i] = xi, r[i] = ri;
    }
    for (int d = 16; d > 0; d /= 2) norm += __shfl_down_sync(~0u, norm, d), rho += __shfl_down_sync(~0u, rho, d);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = {norm, rho};
    __syncthreads();
    if (threadIdx.x == 0) {
        for (int w = 1; w < 8; w++) norm += sums[w].x, rho += sums[w].y;
        partial[blockIdx.x] = {norm, rho};
    }
}
