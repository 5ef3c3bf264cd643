// The count and the sums of the points of each label. With GROUPED, a warp's lanes with one label reduce first.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

extern "C" __global__ void cluster_sums(const int* __restrict__ labels, const float2* __restrict__ points, float* sums) {
    int at = blockIdx.x * blockDim.x + threadIdx.x, label = labels[at];
    float2 point = points[at];
    float count = 1;
    if (GROUPED) {
        auto peers = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), label);
        point.x = cg::reduce(peers, point.x, cg::plus<float>());
        point.y = cg::reduce(peers, point.y, cg::plus<float>());
        count = peers.size();
        if (peers.thread_rank()) return;
    }
    atomicAdd(sums + 4 * label, point.x), atomicAdd(sums + 4 * label + 1, point.y), atomicAdd(sums + 4 * label + 2, count);
}
