// The trailing update of batched QR, in TF32: C - Y (V' C) applies 32 Householder reflections to 128 rows, all stored
// by columns. A warp takes 16 * TILES columns, and the block may STAGE both panels in shared memory.
#include <mma.h>

namespace wmma = nvcuda::wmma;
using tf32 = wmma::precision::tf32;
constexpr int ROWS = 128, PANEL = 32, LD = STAGE ? ROWS + 8 : ROWS, LDW = PANEL + 4;

template <class Fragment>
__device__ void load_rounded(Fragment& f, const float* from, int stride) {
    wmma::load_matrix_sync(f, from, stride);
    for (int e = 0; e < f.num_elements; e++) f.x[e] = wmma::__float_to_tf32(f.x[e]);
}

extern "C" __global__ void __launch_bounds__(256)
block_reflector(const float* v, const float* y, const float* c, float* out, int columns) {
    extern __shared__ __align__(32) float memory[];
    float* w = memory + STAGE * 2 * PANEL * LD + threadIdx.y * 16 * TILES * LDW;
    size_t first = ((size_t)blockIdx.y * columns + (blockIdx.x * blockDim.y + threadIdx.y) * 16 * TILES) * ROWS;
    v += blockIdx.y * ROWS * PANEL, y += blockIdx.y * ROWS * PANEL, c += first, out += first;
    if (STAGE) {
        for (int j = threadIdx.y; j < PANEL; j += blockDim.y) {
            ((float4*)(memory + j * LD))[threadIdx.x] = ((const float4*)(v + j * ROWS))[threadIdx.x];
            ((float4*)(memory + (PANEL + j) * LD))[threadIdx.x] = ((const float4*)(y + j * ROWS))[threadIdx.x];
        }
        v = memory, y = memory + PANEL * LD;
        __syncthreads();
    }
    wmma::fragment<wmma::accumulator, 16, 16, 8, float> sum[2][TILES];
    wmma::fragment<wmma::matrix_b, 16, 16, 8, tf32, wmma::col_major> b[4][TILES];
    for (int i = 0; i < 2 * TILES; i++) wmma::fill_fragment(sum[i % 2][i / 2], 0);
#pragma unroll 4
    for (int k = 0; k < ROWS; k += 8) {
        for (int t = 0; t < TILES; t++) load_rounded(b[0][t], c + 16 * t * ROWS + k, ROWS);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            wmma::fragment<wmma::matrix_a, 16, 16, 8, tf32, wmma::row_major> a;
            load_rounded(a, v + 16 * i * LD + k, LD);
            for (int t = 0; t < TILES; t++) wmma::mma_sync(sum[i][t], a, b[0][t], sum[i][t]);
        }
    }
#pragma unroll
    for (int i = 0; i < 2 * TILES; i++) {
        auto& part = sum[i % 2][i / 2];
        for (int e = 0; e < part.num_elements; e++) part.x[e] = -part.x[e];
        wmma::store_matrix_sync(w + i / 2 * 16 * LDW + i % 2 * 16, part, LDW, wmma::mem_col_major);
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < 4 * TILES; i++) load_rounded(b[i % 4][i / 4], w + i / 4 * 16 * LDW + i % 4 * 8, LDW);
    for (int row = 0; row < ROWS; row += 16) {
        for (int t = 0; t < TILES; t++)
            wmma::load_matrix_sync(sum[0][t], c + 16 * t * ROWS + row, ROWS, wmma::mem_col_major);
#pragma unroll
        for (int k = 0; k < 4; k++) {
            wmma::fragment<wmma::matrix_a, 16, 16, 8, tf32, wmma::col_major> a;
            load_rounded(a, y + 8 * k * LD + row, LD);
            for (int t = 0; t < TILES; t++) wmma::mma_sync(sum[0][t], a, b[k][t], sum[0][t]);
        }
        for (int t = 0; t < TILES; t++)
            wmma::store_matrix_sync(out + 16 * t * ROWS + row, sum[0][t], ROWS, wmma::mem_col_major);
    }
}
