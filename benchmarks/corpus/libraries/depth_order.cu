// Orders each tile's fragments from front to back, with CUB's merge sort of keys and values.
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_store.cuh>

struct Nearer {
    __device__ bool operator()(float a, float b) const { return a < b; }
};

extern "C" __global__ void __launch_bounds__(THREADS) depth_order(const float* depths, int* order) {
    using Sort = cub::BlockMergeSort<float, THREADS, ITEMS, int>;
    __shared__ Sort::TempStorage room;
    float keys[ITEMS];
    int places[ITEMS], first = blockIdx.x * THREADS * ITEMS;
    cub::LoadDirectStriped<THREADS>(threadIdx.x, depths + first, keys);
    for (int k = 0; k < ITEMS; k++) places[k] = first + k * THREADS + threadIdx.x;
    Sort(room).Sort(keys, places, Nearer());
    cub::StoreDirectBlocked(threadIdx.x, order + first, places);
}
