// A scan of a whole array in one pass, by looking back at earlier tiles (Merrill and Garland). A tile's state holds the
// number of the launch, so it needs no clearing.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

using State = unsigned long long;

struct LookBack {
    volatile State* states;
    int tile;
    unsigned launch;

    __device__ void publish(bool is_whole, unsigned sum) const {
        if (threadIdx.x == 0) states[tile] = State(2 * launch + is_whole) << 32 | sum;
    }

    __device__ unsigned operator()(unsigned own) const {
        publish(false, own);
        unsigned before = 0, whole = 0;
        for (int at = tile - 1 - threadIdx.x; !whole; at -= 32) {
            State state = State(2 * launch + 1) << 32;
            do state = at < 0 ? state : states[at];
            while (__any_sync(~0u, state >> 33 != launch));
            whole = __ballot_sync(~0u, state >> 32 & 1);
            before += __reduce_add_sync(~0u, !whole || threadIdx.x < __ffs(whole) ? unsigned(state) : 0);
        }
        publish(true, before + own);
        return before;
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) chained_scan(const unsigned* in, unsigned* out, State* states, unsigned* tickets) {
    using Load = cub::BlockLoad<unsigned, THREADS, ITEMS, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<unsigned, THREADS, ITEMS, cub::BLOCK_STORE_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<unsigned, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ union {
        Load::TempStorage load;
        Store::TempStorage store;
        Scan::TempStorage scan;
    } room;
    __shared__ unsigned ticket;
    if (threadIdx.x == 0) ticket = atomicAdd(tickets, 1);
    __syncthreads();
    LookBack look_back{states, int(ticket % gridDim.x), ticket / gridDim.x + 1};
    unsigned items[ITEMS], first = look_back.tile * THREADS * ITEMS;
    Load(room.load).Load(in + first, items);
    __syncthreads();
    Scan(room.scan).ExclusiveSum(items, items, look_back);
    __syncthreads();
    Store(room.store).Store(out + first, items);
}
