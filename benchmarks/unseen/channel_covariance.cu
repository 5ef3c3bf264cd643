// The covariance of 32 electrodes over each trial of a brain-computer interface. A block's warps share a trial's
// samples, and add their parts in shared memory.
#include <mma.h>
using namespace nvcuda::wmma;
constexpr int CHANNELS = 32, UNROLLED = UNROLL;

extern "C" __global__ void channel_covariance(const half* __restrict__ trials, float* __restrict__ covariances, int samples) {
    extern __shared__ __align__(32) float parts[];
    const half* trial = trials + (size_t)blockIdx.x * CHANNELS * samples;
    fragment<accumulator, 16, 16, 16, float> sums[4];
    for (auto& sum : sums) fill_fragment(sum, 0);
#pragma unroll UNROLLED
    for (int at = 16 * threadIdx.y; at < samples; at += 16 * blockDim.y) {
        fragment<matrix_a, 16, 16, 16, half, row_major> rows[2];
        fragment<matrix_b, 16, 16, 16, half, col_major> columns[2];
        for (int k = 0; k < 2; k++) {
            load_matrix_sync(rows[k], trial + 16 * k * samples + at, samples);
            load_matrix_sync(columns[k], trial + 16 * k * samples + at, samples);
        }
        for (int k = 0; k < 4; k++) mma_sync(sums[k], rows[k / 2], columns[k % 2], sums[k]);
    }
    float* own = parts + threadIdx.y * CHANNELS * CHANNELS;
    for (int k = 0; k < 4; k++) store_matrix_sync(own + k / 2 * 16 * CHANNELS + k % 2 * 16, sums[k], CHANNELS, mem_row_major);
    __syncthreads();
    for (int at = threadIdx.y * 32 + threadIdx.x; at < CHANNELS * CHANNELS; at += 32 * blockDim.y) {
        float sum = 0;
        for (int warp = 0; warp < blockDim.y; warp++) sum += parts[warp * CHANNELS * CHANNELS + at];
        covariances[blockIdx.x * CHANNELS * CHANNELS + at] = sum * (1.0f / samples);
    }
}
