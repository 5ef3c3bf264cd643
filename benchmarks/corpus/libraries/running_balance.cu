// The running sum of each row, tile by tile, with CUB's scan of a block and a carried prefix.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

constexpr int ITEMS = 4;

struct Carry {
    double total;
    __device__ double operator()(double tile) {
        double before = total;
        total += tile;
        return before;
    }
};

extern "C" __global__ void __launch_bounds__(THREADS) running_balance(const double* in, double* out, int length) {
    using Load = cub::BlockLoad<double, THREADS, ITEMS, cub::BLOCK_LOAD_TRANSPOSE>;
    using Store = cub::BlockStore<double, THREADS, ITEMS, cub::BLOCK_STORE_TRANSPOSE>;
    using Scan = cub::BlockScan<double, THREADS, cub::METHOD>;
    __shared__ union {
        Load::TempStorage load;
        Store::TempStorage store;
        Scan::TempStorage scan;
    } room;
    Carry carry{0};
    size_t row = size_t(blockIdx.x) * length;
    for (int first = 0; first < length; first += THREADS * ITEMS) {
        double items[ITEMS];
        Load(room.load).Load(in + row + first, items);
        __syncthreads();
        Scan(room.scan).InclusiveSum(items, items, carry);
        __syncthreads();
        Store(room.store).Store(out + row + first, items);
        __syncthreads();
    }
}
