// Magnetic resonance fingerprinting: each voxel's product with each entry of a dictionary, both compressed to 64 numbers.
// A warp keeps 16 * TILES voxels' numbers, and goes through 256 entries.
#include <mma.h>
using namespace nvcuda::wmma;
constexpr int RANK = 64, ENTRIES = 256;

extern "C" __global__ void dictionary_fits(const half* __restrict__ voxels, const half* __restrict__ entries, float* __restrict__ fits) {
    size_t first = (size_t)(blockIdx.x * blockDim.y + threadIdx.y) * 16 * TILES;
    fragment<matrix_a, 16, 16, 16, half, row_major> own[TILES][RANK / 16];
    for (int t = 0; t < TILES; t++)
        for (int k = 0; k < RANK / 16; k++) load_matrix_sync(own[t][k], voxels + (first + 16 * t) * RANK + 16 * k, RANK);
    for (int entry = 0; entry < ENTRIES; entry += 16) {
        fragment<accumulator, 16, 16, 16, float> sums[TILES];
        for (auto& sum : sums) fill_fragment(sum, 0);
        for (int k = 0; k < RANK / 16; k++) {
            fragment<matrix_b, 16, 16, 16, half, col_major> part;
            load_matrix_sync(part, entries + entry * RANK + 16 * k, RANK);
            for (int t = 0; t < TILES; t++) mma_sync(sums[t], own[t][k], part, sums[t]);
        }
        for (int t = 0; t < TILES; t++) store_matrix_sync(fits + (first + 16 * t) * ENTRIES + entry, sums[t], ENTRIES, mem_row_major);
    }
}
