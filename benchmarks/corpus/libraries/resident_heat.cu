// Many steps of heat along a rod in one launch. The resident blocks meet after each at a barrier of the whole grid,
// made as that of cooperative groups is. With POLL they wait by acquiring loads, and otherwise by volatile ones and a fence.
#include <cuda/atomic>

__device__ void meet(unsigned* arrived) {
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        unsigned before = atomicAdd(arrived, blockIdx.x ? 1 : 0x80000001u - gridDim.x);
        cuda::atomic_ref<unsigned, cuda::thread_scope_device> count(*arrived);
        while (int(before ^ (POLL ? count.load(cuda::memory_order_acquire) : *(volatile unsigned*)arrived)) >= 0) {}
        if (!POLL) __threadfence();
    }
    __syncthreads();
}

extern "C" __global__ void __launch_bounds__(512, 4) resident_heat(float* now, float* next, unsigned* arrived, int n, int steps) {
    for (int step = 0; step < steps; step++) {
        for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < n; at += gridDim.x * blockDim.x)
            next[at] = 0.5f * now[at] + 0.25f * (now[max(at - 1, 0)] + now[min(at + 1, n - 1)]);
        meet(arrived);
        cuda::std::swap(now, next);
    }
}
