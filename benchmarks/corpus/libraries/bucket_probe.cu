// Whether keys are in a table with open addressing. A tile of a cooperative group looks at neighbouring slots together.
#include <cooperative_groups.h>
namespace cg = cooperative_groups;

extern "C" __global__ void bucket_probe(const unsigned* __restrict__ table, const unsigned* __restrict__ keys, bool* found, unsigned mask) {
    auto tile = cg::tiled_partition<LANES>(cg::this_thread_block());
    int at = blockIdx.x * tile.meta_group_size() + tile.meta_group_rank();
    unsigned key = keys[at], slot = (key * 0x9e3779b1u >> 4 & -LANES) + tile.thread_rank();
    for (;; slot += LANES) {
        unsigned held = table[slot & mask];
        if (tile.any(held == key)) {
            if (tile.thread_rank() == 0) found[at] = true;
            return;
        }
        if (tile.any(held == 0)) {
            if (tile.thread_rank() == 0) found[at] = false;
            return;
        }
    }
}
