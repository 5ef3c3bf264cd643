// Takes a reference to each handle's object, with libcu++'s atomics. Their default is the strongest order and widest scope.
#include <cuda/atomic>

#define JOIN(a, b) a##b
#define NAMED(a, b) JOIN(a, b)

extern "C" __global__ void reference_counts(const int* __restrict__ handles, unsigned* counts, unsigned* tickets) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    cuda::atomic_ref<unsigned, cuda::NAMED(thread_scope_, SCOPE)> count(counts[handles[at]]);
    tickets[at] = count.fetch_add(1, cuda::NAMED(memory_order_, ORDER));
}
