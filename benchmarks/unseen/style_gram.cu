// The Gram matrix of a layer's features, by wmma straight from global memory. Each slice of the pixels has its own sum.
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void __launch_bounds__(128) style_gram(const __half* __restrict__ features, float* sums, int channels, int pixels) {
    int warp = threadIdx.x / 32, top = (blockIdx.y * 2 + warp / 2) * 16 * TM, left = (blockIdx.x * 2 + warp % 2) * 16 * TN;
    int slice = pixels / gridDim.z;
    fragment<accumulator, 16, 16, 16, float> sum[TM][TN];
    for (int i = 0; i < TM * TN; i++) fill_fragment(sum[i / TN][i % TN], 0);
    for (int p = blockIdx.z * slice; p < (blockIdx.z + 1) * slice; p += 16) {
        fragment<matrix_a, 16, 16, 16, __half, col_major> a[TM];
        fragment<matrix_b, 16, 16, 16, __half, row_major> b[TN];
        for (int i = 0; i < TM; i++) load_matrix_sync(a[i], features + p * channels + top + 16 * i, channels);
        for (int j = 0; j < TN; j++) load_matrix_sync(b[j], features + p * channels + left + 16 * j, channels);
        for (int i = 0; i < TM; i++)
            for (int j = 0; j < TN; j++) mma_sync(sum[i][j], a[i], b[j], sum[i][j]);
    }
    sums += (size_t)blockIdx.z * channels * channels;
    for (int i = 0; i < TM; i++)
        for (int j = 0; j < TN; j++) store_matrix_sync(sums + (top + 16 * i) * channels + left + 16 * j, sum[i][j], channels, mem_row_major);
}
