// Sorts each tile of keys with CUB's radix sort of a block.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_store.cuh>

extern "C" __global__ void __launch_bounds__(THREADS) tile_sort(const unsigned* in, unsigned* out) {
    using Load = cub::BlockLoad<unsigned, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Sort = cub::BlockRadixSort<unsigned, THREADS, ITEMS>;
    __shared__ union {
        Load::TempStorage load;
        Sort::TempStorage sort;
    } room;
    unsigned keys[ITEMS], first = blockIdx.x * THREADS * ITEMS;
    Load(room.load).Load(in + first, keys);
    __syncthreads();
    Sort(room.sort).SortBlockedToStriped(keys);
    cub::StoreDirectStriped<THREADS>(threadIdx.x, out + first, keys);
}
