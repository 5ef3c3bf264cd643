// The softmax over each vertex's edges, by a tile of a cooperative group. Rows differ in length, so a warp's tiles do too.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

extern "C" __global__ void ragged_softmax(const int* __restrict__ starts, const float* __restrict__ scores, float* weights) {
    auto tile = cg::tiled_partition<LANES>(cg::this_thread_block());
    int row = blockIdx.x * tile.meta_group_size() + tile.meta_group_rank();
    int first = starts[row] + tile.thread_rank(), end = starts[row + 1];
    float largest = -1e30f, sum = 0;
    for (int e = first; e < end; e += LANES) largest = fmaxf(largest, scores[e]);
    largest = cg::reduce(tile, largest, cg::greater<float>());
    for (int e = first; e < end; e += LANES) sum += expf(scores[e] - largest);
    sum = cg::reduce(tile, sum, cg::plus<float>());
    for (int e = first; e < end; e += LANES) weights[e] = expf(scores[e] - largest) / sum;
}
