// Sums four entries of a table that others may be filling, each after an atomic load of its flag with libcu++.
#include <cuda/atomic>

#define JOIN(a, b) a##b
#define NAMED(a, b) JOIN(a, b)

extern "C" __global__ void published_values(const int4* __restrict__ wanted, int* ready, const float* values, float* sums) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    int4 four = wanted[at];
    float sum = 0;
    for (int entry : {four.x, four.y, four.z, four.w})
        if (cuda::atomic_ref<int, cuda::thread_scope_device>(ready[entry]).load(cuda::NAMED(memory_order_, ORDER))) sum += values[entry];
    sums[at] = sum;
}
