// The median of each window of a signal, by CUB's merge sort in parts of a warp.
#include <cub/warp/warp_merge_sort.cuh>

struct Less {
    __device__ bool operator()(float a, float b) const { return a < b; }
};

extern "C" __global__ void window_medians(const float* __restrict__ signal, float* medians) {
    constexpr int ITEMS = SIZE / LANES;
    using Sort = cub::WarpMergeSort<float, ITEMS, LANES>;
    extern __shared__ Sort::TempStorage room[];
    int window = (blockIdx.x * blockDim.x + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
    float items[ITEMS];
    for (int k = 0; k < ITEMS; k++) items[k] = signal[window * SIZE + k * LANES + lane];
    Sort(room[threadIdx.x / LANES]).Sort(items, Less());
    if (lane == LANES / 2) medians[window] = items[0];
}
