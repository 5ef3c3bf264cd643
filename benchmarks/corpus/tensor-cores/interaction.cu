// A recommender's feature interaction on tensor cores: a warp takes the products of all pairs among a sample's 32 vectors, and packs
// them behind the first vector. STAGE 0 loads fragments from global memory, 1 from a shared copy, 2 from a padded one.
#include <mma.h>
using namespace nvcuda::wmma;
constexpr int FEATURES = 32, WIDTH = 128, PITCH = STAGE == 2 ? WIDTH + 8 : WIDTH, SCORES = FEATURES + 4;
constexpr int BYTES = STAGE ? FEATURES * PITCH * 2 : FEATURES * SCORES * 4, OUTPUTS = WIDTH + FEATURES * (FEATURES - 1) / 2;

extern "C" __global__ void interaction(const half* __restrict__ features, half* __restrict__ out) {
    extern __shared__ __align__(32) unsigned char memory[];
    unsigned char* own = memory + threadIdx.y * BYTES;
    int sample = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
    const half* x = features + (size_t)sample * FEATURES * WIDTH;
    out += (size_t)sample * OUTPUTS;
    ((uint2*)out)[lane] = ((const uint2*)x)[lane];
#if STAGE
    for (int k = 0; k < FEATURES / 2; k++)
        *(uint4*)((half*)own + (2 * k + lane / 16) * PITCH + lane % 16 * 8) = ((const uint4*)x)[32 * k + lane];
    __syncwarp();
    x = (const half*)own;
#endif
    fragment<matrix_a, 16, 16, 16, half, row_major> a[2];
    fragment<matrix_b, 16, 16, 16, half, col_major> b[2];
    fragment<accumulator, 16, 16, 16, float> sum[3];
    for (int t = 0; t < 3; t++) fill_fragment(sum[t], 0.0f);
    for (int k = 0; k < WIDTH; k += 16) {
        for (int t = 0; t < 2; t++) load_matrix_sync(a[t], x + 16 * t * PITCH + k, PITCH), load_matrix_sync(b[t], x + 16 * t * PITCH + k, PITCH);
        mma_sync(sum[0], a[0], b[0], sum[0]), mma_sync(sum[1], a[1], b[0], sum[1]), mma_sync(sum[2], a[1], b[1], sum[2]);
    }
    __syncwarp();
    float* scores = (float*)own;
    store_matrix_sync(scores, sum[0], SCORES, mem_row_major);
    store_matrix_sync(scores + 16 * SCORES, sum[1], SCORES, mem_row_major);
    store_matrix_sync(scores + 16 * SCORES + 16, sum[2], SCORES, mem_row_major);
    __syncwarp();
    for (int row = 1; row < FEATURES; row++)
        if (lane < row) out[WIDTH + row * (row - 1) / 2 + lane] = __float2half(scores[row * SCORES + lane]);
}
