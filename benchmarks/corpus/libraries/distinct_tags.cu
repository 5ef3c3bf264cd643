// Counts each item's distinct tags with Thrust's sequential algorithms. With COPIED it sorts them in a local array.
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

struct Less {
    __device__ bool operator()(int a, int b) const { return a < b; }
};

extern "C" __global__ void distinct_tags(const int* all_tags, int* scratch, int* counts, int tags) {
    int item = blockIdx.x * blockDim.x + threadIdx.x, local[24], *own = COPIED ? local : scratch + item * tags;
    thrust::copy_n(thrust::seq, all_tags + item * tags, tags, own);
    thrust::sort(thrust::seq, own, own + tags, Less());
    counts[item] = thrust::unique(thrust::seq, own, own + tags) - own;
}
