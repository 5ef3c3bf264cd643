// A low-rank adapter, out = base + x A B. A warp takes 16 tokens, and keeps x A in shared memory.
#include <mma.h>
using namespace nvcuda::wmma;
constexpr int TILES = RANK / 16, PITCH = RANK + 8, STEPS = UNROLL;

extern "C" __global__ void low_rank(const half* __restrict__ x, const half* __restrict__ down, const half* __restrict__ up,
                                    const half* __restrict__ base, half* __restrict__ out, int width) {
    extern __shared__ __align__(32) half staged[];
    half* own = staged + threadIdx.y * 16 * PITCH;
    int first = (blockIdx.x * blockDim.y + threadIdx.y) * 16 * width;
    fragment<matrix_a, 16, 16, 16, half, row_major> a[TILES];
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, half> sum[TILES];
    for (int t = 0; t < TILES; t++) fill_fragment(sum[t], half(0.0f));
#pragma unroll STEPS
    for (int k = 0; k < width; k += 16) {
        load_matrix_sync(a[0], x + first + k, width);
        for (int t = 0; t < TILES; t++) load_matrix_sync(b, down + 16 * t * width + k, width), mma_sync(sum[t], a[0], b, sum[t]);
    }
    for (int t = 0; t < TILES; t++) store_matrix_sync(own + 16 * t, sum[t], PITCH, mem_row_major);
    __syncwarp();
    for (int t = 0; t < TILES; t++) load_matrix_sync(a[t], own + 16 * t, PITCH);
#pragma unroll STEPS
    for (int j = 0; j < width; j += 16) {
        load_matrix_sync(sum[0], base + first + j, width, mem_row_major);
        for (int t = 0; t < TILES; t++) load_matrix_sync(b, up + j * RANK + 16 * t, RANK), mma_sync(sum[0], a[t], b, sum[0]);
        store_matrix_sync(out + first + j, sum[0], width, mem_row_major);
    }
}
