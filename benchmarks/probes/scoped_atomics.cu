// libcu++'s relaxed atomics within a block, on a table of its own in shared or in global memory.
#include <cuda/atomic>

#include "common.h"

extern "C" __global__ void scoped_atomics(T* tables, unsigned words) {
    __shared__ T near[2048];
    T* table = SHARED ? near : tables + 2048 * blockIdx.x;
    for (int k = threadIdx.x; k < words; k += blockDim.x) table[k] = 0;
    __syncthreads();
    for (int k = 0; k < 16; k++) {
        unsigned draw = mixed((blockIdx.x * blockDim.x + threadIdx.x) * 16 + k);
        cuda::atomic_ref<T, cuda::thread_scope_block>(table[__umulhi(draw, words)]).OP(T(draw % 1000), cuda::memory_order_relaxed);
    }
    __syncthreads();
    if (SHARED && threadIdx.x < 32) tables[32 * blockIdx.x + threadIdx.x] = near[threadIdx.x];
}
