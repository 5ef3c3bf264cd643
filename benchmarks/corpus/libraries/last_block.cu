// A norm in one launch: each block publishes its part behind a fence and takes a ticket, and the last one adds them up.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

__device__ float block_sum(float x) {
    __shared__ float parts[32];
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    x = cg::reduce(warp, x, cg::plus<float>());
    if (warp.thread_rank() == 0) parts[warp.meta_group_rank()] = x;
    __syncthreads();
    return cg::reduce(warp, warp.thread_rank() < warp.meta_group_size() ? parts[warp.thread_rank()] : 0, cg::plus<float>());
}

extern "C" __global__ void last_block(const float* __restrict__ x, volatile float* parts, unsigned* tickets, float* norm) {
    __shared__ bool is_last;
    float sum = 0;
    for (int k = 0; k < ITEMS; k++) {
        float value = x[(blockIdx.x * ITEMS + k) * blockDim.x + threadIdx.x];
        sum += value * value;
    }
    sum = block_sum(sum);
    if (threadIdx.x == 0) {
        parts[blockIdx.x] = sum;
        __threadfence();
        is_last = atomicInc(tickets, gridDim.x - 1) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;
    sum = 0;
    for (int k = threadIdx.x; k < gridDim.x; k += blockDim.x) sum += parts[k];
    sum = block_sum(sum);
    if (threadIdx.x == 0) *norm = sqrtf(sum);
}
