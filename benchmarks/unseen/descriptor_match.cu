// Each feature's nearest in another picture, by products of 128 halves. A warp keeps ROWS tiles of its own features.
#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void descriptor_match(const half* __restrict__ own, const half* __restrict__ other, int* __restrict__ nearest, int n) {
    __shared__ __align__(32) float scores[WARPS][16][20];
    int warp = threadIdx.y, lane = threadIdx.x, first = (blockIdx.x * WARPS + warp) * ROWS * 16, where[ROWS] = {};
    fragment<matrix_a, 16, 16, 16, half, row_major> a[ROWS][8];
    float best[ROWS] = {};
    for (int r = 0; r < ROWS; r++)
        for (int k = 0; k < 8; k++) load_matrix_sync(a[r][k], own + (first + 16 * r) * 128 + 16 * k, 128);
    for (int start = 0; start < n; start += 16) {
        fragment<matrix_b, 16, 16, 16, half, col_major> b[8];
        for (int k = 0; k < 8; k++) load_matrix_sync(b[k], other + start * 128 + 16 * k, 128);
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            fragment<accumulator, 16, 16, 16, float> sum;
            fill_fragment(sum, 0);
            for (int k = 0; k < 8; k++) mma_sync(sum, a[r][k], b[k], sum);
            store_matrix_sync(scores[warp][0], sum, 20, mem_row_major);
            __syncwarp();
            for (int c = 0; c < 8; c++) {
                float score = scores[warp][lane % 16][lane / 16 * 8 + c];
                where[r] = score > best[r] ? start + lane / 16 * 8 + c : where[r], best[r] = fmaxf(best[r], score);
            }
            __syncwarp();
        }
    }
    for (int r = 0; r < ROWS; r++) {
        float rival = __shfl_down_sync(~0u, best[r], 16);
        int rivals_place = __shfl_down_sync(~0u, where[r], 16);
        if (lane < 16) nearest[first + 16 * r + lane] = rival > best[r] ? rivals_place : where[r];
    }
}
