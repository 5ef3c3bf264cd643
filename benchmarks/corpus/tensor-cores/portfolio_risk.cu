// Value at risk of many portfolios, from the quadratic form of their exposures with the factors' covariance. Three
// TF32 products of heads and tails keep single precision. A warp takes 16 * TM portfolios, 16 * TN factors at a time.
#include <mma.h>

using namespace nvcuda;
using Rows = wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::row_major>;
using Columns = wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::row_major>;
using Sums = wmma::fragment<wmma::accumulator, 16, 16, 8, float>;

template <class Fragment>
struct Split {
    Fragment head, tail;
    __device__ void load(const float* p, int pitch) {
        wmma::load_matrix_sync(head, p, pitch);
        for (int e = 0; e < head.num_elements; e++) {
            float whole = head.x[e];
            head.x[e] = wmma::__float_to_tf32(whole);
            tail.x[e] = wmma::__float_to_tf32(whole - head.x[e]);
        }
    }
};

extern "C" __global__ void portfolio_risk(const float* exposures, const float* covariance, float* risk, int factors,
                                          float quantile) {
    extern __shared__ __align__(32) float scratch[];
    int lane = threadIdx.x % 32, first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 16 * TM;
    const float* w = exposures + (size_t)first * factors;
    Sums variance[TM];
    for (int m = 0; m < TM; m++) wmma::fill_fragment(variance[m], 0);
    for (int column = 0; column < factors; column += 16 * TN) {
        Sums product[TM][TN];
        for (int m = 0; m < TM; m++)
            for (int n = 0; n < TN; n++) wmma::fill_fragment(product[m][n], 0);
        for (int k = 0; k < factors; k += 8) {
            Split<Rows> a[TM];
            for (int m = 0; m < TM; m++) a[m].load(w + 16 * m * factors + k, factors);
#pragma unroll
            for (int n = 0; n < TN; n++) {
                Split<Columns> b;
                b.load(covariance + k * factors + column + 16 * n, factors);
#pragma unroll
                for (int m = 0; m < TM; m++) {
                    wmma::mma_sync(product[m][n], a[m].tail, b.head, product[m][n]);
                    wmma::mma_sync(product[m][n], a[m].head, b.tail, product[m][n]);
                    wmma::mma_sync(product[m][n], a[m].head, b.head, product[m][n]);
                }
            }
        }
#pragma unroll
        for (int m = 0; m < TM; m++)
#pragma unroll
            for (int n = 0; n < TN; n++) {
                Sums own;
                wmma::load_matrix_sync(own, w + 16 * m * factors + column + 16 * n, factors, wmma::mem_row_major);
                for (int e = 0; e < own.num_elements; e++) variance[m].x[e] += own.x[e] * product[m][n].x[e];
            }
    }
    float* mine = scratch + threadIdx.x / 32 * TM * 16 * 20;
    for (int m = 0; m < TM; m++) wmma::store_matrix_sync(mine + m * 16 * 20, variance[m], 20, wmma::mem_row_major);
    __syncwarp();
    if (lane < 16 * TM) {
        float sum = 0;
        for (int c = 0; c < 16; c++) sum += mine[lane * 20 + c];
        risk[first + lane] = quantile * sqrtf(sum);
    }
}
