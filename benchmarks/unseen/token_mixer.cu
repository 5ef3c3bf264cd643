// Mixes an image's 128 tokens by one matrix, and applies ReLU. A block holds COLUMNS channels of them in shared memory.
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void __launch_bounds__(32 * WARPS)
token_mixer(const __half* __restrict__ weights, const __half* __restrict__ in, __half* __restrict__ out, int channels) {
    constexpr int PITCH = COLUMNS + PAD, TN = COLUMNS / 16;
    __shared__ __align__(32) __half x[128][PITCH];
    size_t corner = (size_t)blockIdx.y * 128 * channels + blockIdx.x * COLUMNS;
    for (int i = threadIdx.x; i < 16 * COLUMNS; i += 32 * WARPS) {
        int token = i / (COLUMNS / 8), c = i % (COLUMNS / 8) * 8;
        *(uint4*)&x[token][c] = *(const uint4*)&in[corner + token * channels + c];
    }
    __syncthreads();
    for (int top = threadIdx.x / 32 * 16; top < 128; top += 16 * WARPS) {
        fragment<accumulator, 16, 16, 16, __half> sum[TN];
        for (auto& each : sum) fill_fragment(each, __half(0));
        for (int k = 0; k < 128; k += 16) {
            fragment<matrix_a, 16, 16, 16, __half, row_major> a;
            fragment<matrix_b, 16, 16, 16, __half, row_major> b;
            load_matrix_sync(a, weights + top * 128 + k, 128);
            for (int j = 0; j < TN; j++) {
                load_matrix_sync(b, &x[k][16 * j], PITCH);
                mma_sync(sum[j], a, b, sum[j]);
            }
        }
        for (int j = 0; j < TN; j++) {
            for (int e = 0; e < sum[j].num_elements; e++) sum[j].x[e] = __hmax(sum[j].x[e], __half(0));
            store_matrix_sync(out + corner + top * channels + 16 * j, sum[j], channels, mem_row_major);
        }
    }
}
