// Appends each ray's hits to a ring. With GROUPED, the lanes that have any scan their counts and reserve room together.
#include <cooperative_groups.h>
#include <cooperative_groups/scan.h>
namespace cg = cooperative_groups;

extern "C" __global__ void emit_hits(const int* __restrict__ counts, int* ring, unsigned* end, unsigned mask) {
    int ray = blockIdx.x * blockDim.x + threadIdx.x, count = counts[ray];
    if (count == 0) return;
    unsigned first;
    if (GROUPED) {
        auto group = cg::coalesced_threads();
        int upto = cg::inclusive_scan(group, count), last = group.size() - 1;
        if (group.thread_rank() == last) first = atomicAdd(end, upto);
        first = group.shfl(first, last) + upto - count;
    } else {
        first = atomicAdd(end, count);
    }
    for (int k = 0; k < count; k++) ring[first + k & mask] = ray;
}
