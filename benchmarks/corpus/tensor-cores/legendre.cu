// A spectral weather model's inverse Legendre transform, triangularly truncated, in single precision from three TF32
// products. The even and the odd degrees give a latitude by their sum, and its mirror by their difference.
#include <mma.h>
using namespace nvcuda;

typedef wmma::fragment<wmma::matrix_a, 16, 16, 8, wmma::precision::tf32, wmma::col_major> Polynomials;
typedef wmma::fragment<wmma::matrix_b, 16, 16, 8, wmma::precision::tf32, wmma::row_major> Spectra;
typedef wmma::fragment<wmma::accumulator, 16, 16, 8, float> Sum;

template <class Fragment> __device__ void load_split(Fragment& big, Fragment& small, const float* from, int pitch) {
    wmma::load_matrix_sync(big, from, pitch);
    for (int e = 0; e < big.num_elements; e++) {
        float whole = big.x[e];
        big.x[e] = wmma::__float_to_tf32(whole);
        small.x[e] = wmma::__float_to_tf32(whole - big.x[e]);
    }
}

extern "C" __global__ void legendre(const float* polynomials, const float* spectra, float* fourier, int orders,
                                    int lats, int fields) {
    int m = blockIdx.z, field = blockIdx.x * 16 * TN, lat = (blockIdx.y * blockDim.x + threadIdx.x) / 32 * 16 * TM;
    Sum sum[2][TM][TN];
#pragma unroll
    for (int odd = 0; odd < 2; odd++) {
        for (int i = 0; i < TM; i++)
            for (int j = 0; j < TN; j++) wmma::fill_fragment(sum[odd][i][j], 0.0f);
        int first = (2 * m + odd) * (orders / 2), degrees = (orders - m + 1 - odd) / 2;
        for (int k = first; k < first + degrees; k += 8) {
            Polynomials p[TM], dp[TM];
#pragma unroll
            for (int i = 0; i < TM; i++) load_split(p[i], dp[i], polynomials + k * lats + lat + 16 * i, lats);
#pragma unroll
            for (int j = 0; j < TN; j++) {
                Spectra s, ds;
                load_split(s, ds, spectra + k * fields + field + 16 * j, fields);
#pragma unroll
                for (int i = 0; i < TM; i++) {
                    wmma::mma_sync(sum[odd][i][j], dp[i], s, sum[odd][i][j]);
                    wmma::mma_sync(sum[odd][i][j], p[i], ds, sum[odd][i][j]);
                    wmma::mma_sync(sum[odd][i][j], p[i], s, sum[odd][i][j]);
                }
            }
        }
    }
#pragma unroll
    for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++) {
            Sum north, south;
            for (int e = 0; e < north.num_elements; e++) {
                north.x[e] = sum[0][i][j].x[e] + sum[1][i][j].x[e];
                south.x[e] = sum[0][i][j].x[e] - sum[1][i][j].x[e];
            }
            float* to = fourier + (2 * m * lats + lat + 16 * i) * fields + field + 16 * j;
            wmma::store_matrix_sync(to, north, fields, wmma::mem_row_major);
            wmma::store_matrix_sync(to + lats * fields, south, fields, wmma::mem_row_major);
        }
}
