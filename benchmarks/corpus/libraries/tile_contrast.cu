// Equalises the histogram of each tile of an image, with CUB's histogram and scan of a block.
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

constexpr int SHADES = 256;

extern "C" __global__ void __launch_bounds__(SHADES) tile_contrast(const unsigned char* in, unsigned char* out) {
    using Histogram = cub::BlockHistogram<unsigned char, SHADES, ITEMS, SHADES, cub::METHOD>;
    using Scan = cub::BlockScan<unsigned, SHADES>;
    __shared__ Histogram::TempStorage histogram_room;
    __shared__ Scan::TempStorage scan_room;
    __shared__ unsigned counts[SHADES];
    unsigned char pixels[ITEMS], sorted[ITEMS];
    int first = blockIdx.x * SHADES * ITEMS;
    cub::LoadDirectStriped<SHADES>(threadIdx.x, in + first, pixels);
    for (int k = 0; k < ITEMS; k++) sorted[k] = pixels[k];
    Histogram(histogram_room).Histogram(sorted, counts);
    __syncthreads();
    Scan(scan_room).InclusiveSum(counts[threadIdx.x], counts[threadIdx.x]);
    __syncthreads();
    for (int k = 0; k < ITEMS; k++) pixels[k] = counts[pixels[k]] * (SHADES - 1) / (SHADES * ITEMS);
    cub::StoreDirectStriped<SHADES>(threadIdx.x, out + first, pixels);
}
