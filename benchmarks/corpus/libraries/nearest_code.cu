// The nearest of some binary codes to each signature of 1,024 bits. A tile of a cooperative group sums each distance.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

extern "C" __global__ void nearest_code(const unsigned* __restrict__ signatures, const unsigned* __restrict__ book, int* nearest, int codes) {
    auto tile = cg::tiled_partition<LANES>(cg::this_thread_block());
    int item = blockIdx.x * tile.meta_group_size() + tile.meta_group_rank(), best = 1 << 30;
    unsigned own[32 / LANES];
    for (int k = 0; k < 32 / LANES; k++) own[k] = signatures[32 * item + k * LANES + tile.thread_rank()];
    for (int code = 0; code < codes; code++) {
        int distance = 0;
        for (int k = 0; k < 32 / LANES; k++) distance += __popc(own[k] ^ book[32 * code + k * LANES + tile.thread_rank()]);
        best = min(best, cg::reduce(tile, distance, cg::plus<int>()) << 16 | code);
    }
    if (tile.thread_rank() == 0) nearest[item] = best & 0xffff;
}
