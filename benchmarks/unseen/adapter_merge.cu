// Adds a low-rank adapter's product to a layer's weights, in place. Each warp takes TM by TN tiles of 16 by 16.
#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void adapter_merge(const half* __restrict__ up, const half* __restrict__ down, float* weights, int n, int rank) {
    int row = (blockIdx.y * blockDim.y + threadIdx.y) * TM * 16, column = blockIdx.x * TN * 16;
    fragment<accumulator, 16, 16, 16, float> sum[TM][TN];
    for (int i = 0; i < TM; i++)
        for (int j = 0; j < TN; j++) load_matrix_sync(sum[i][j], weights + (row + 16 * i) * n + column + 16 * j, n, mem_row_major);
    for (int k = 0; k < rank; k += 16) {
        fragment<matrix_a, 16, 16, 16, half, row_major> a[TM];
        fragment<matrix_b, 16, 16, 16, half, col_major> b[TN];
        for (int i = 0; i < TM; i++) load_matrix_sync(a[i], up + (row + 16 * i) * rank + k, rank);
        for (int j = 0; j < TN; j++) load_matrix_sync(b[j], down + (column + 16 * j) * rank + k, rank);
        for (int i = 0; i < TM; i++)
            for (int j = 0; j < TN; j++) mma_sync(sum[i][j], a[i], b[j], sum[i][j]);
    }
    for (int i = 0; i < TM; i++)
        for (int j = 0; j < TN; j++) store_matrix_sync(weights + (row + 16 * i) * n + column + 16 * j, sum[i][j], n, mem_row_major);
}
