// Sums runs of equal keys. With BY_WARP, CUB's segmented reduction leaves one atomic for each run in a warp.
#include <cub/warp/warp_reduce.cuh>

extern "C" __global__ void sum_by_key(const int* __restrict__ keys, const float* __restrict__ values, float* sums) {
    __shared__ cub::WarpReduce<float>::TempStorage room[32];
    int at = blockIdx.x * blockDim.x + threadIdx.x, key = keys[at];
    float value = values[at];
    bool is_head = true;
    if (BY_WARP) {
        is_head = (__shfl_up_sync(~0u, key, 1) != key) | (threadIdx.x % 32 == 0);
        value = cub::WarpReduce<float>(room[threadIdx.x / 32]).HeadSegmentedSum(value, is_head);
    }
    if (is_head) atomicAdd(sums + key, value);
}
