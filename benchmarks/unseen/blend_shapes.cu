// Faces as weighted sums of 64 shapes. A warp keeps 16 * TILES faces' weights, and goes through 512 coordinates.
#include <mma.h>
using namespace nvcuda::wmma;
constexpr int SHAPES = 64, SPAN = 512;

extern "C" __global__ void blend_shapes(const half* __restrict__ weights, const half* __restrict__ shapes, half* __restrict__ faces, int coordinates) {
    size_t face = (size_t)(blockIdx.y * blockDim.y + threadIdx.y) * 16 * TILES;
    fragment<matrix_a, 16, 16, 16, half, row_major> own[TILES][SHAPES / 16];
    for (int t = 0; t < TILES; t++)
        for (int k = 0; k < SHAPES / 16; k++) load_matrix_sync(own[t][k], weights + (face + 16 * t) * SHAPES + 16 * k, SHAPES);
    for (int column = blockIdx.x * SPAN; column < (blockIdx.x + 1) * SPAN; column += 16) {
        fragment<accumulator, 16, 16, 16, half> sums[TILES];
        for (auto& sum : sums) fill_fragment(sum, 0);
        for (int k = 0; k < SHAPES / 16; k++) {
            fragment<matrix_b, 16, 16, 16, half, row_major> part;
            load_matrix_sync(part, shapes + 16 * k * coordinates + column, coordinates);
            for (int t = 0; t < TILES; t++) mma_sync(sums[t], own[t][k], part, sums[t]);
        }
        for (int t = 0; t < TILES; t++) store_matrix_sync(faces + (face + 16 * t) * coordinates + column, sums[t], coordinates, mem_row_major);
    }
}
