// The last layer of a classifier of 8-bit features: 16 * TILES classes of 16 samples for each warp.
#include <mma.h>
using namespace nvcuda::wmma;
constexpr int FEATURES = 768, CLASSES = 128;

extern "C" __global__ void class_logits(const signed char* __restrict__ features, const signed char* __restrict__ weights, int* __restrict__ logits) {
    size_t sample = (size_t)(blockIdx.y * blockDim.y + threadIdx.y) * 16;
    int first = blockIdx.x * 16 * TILES;
    fragment<accumulator, 16, 16, 16, int> sums[TILES];
    for (auto& sum : sums) fill_fragment(sum, 0);
    for (int k = 0; k < FEATURES; k += 16) {
        fragment<matrix_a, 16, 16, 16, signed char, row_major> samples;
        load_matrix_sync(samples, features + sample * FEATURES + k, FEATURES);
        for (int t = 0; t < TILES; t++) {
            fragment<matrix_b, 16, 16, 16, signed char, col_major> classes;
            load_matrix_sync(classes, weights + (first + 16 * t) * FEATURES + k, FEATURES);
            mma_sync(sums[t], samples, classes, sums[t]);
        }
    }
    for (int t = 0; t < TILES; t++) store_matrix_sync(logits + sample * CLASSES + first + 16 * t, sums[t], CLASSES, mem_row_major);
}
