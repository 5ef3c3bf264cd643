// Microscopy: the area, centroid, brightness and bounding box of each labelled region. A thread sums down ROWS pixels
// until the label changes. With COMBINE, the lanes that then hold one label add once.
struct Region { unsigned area, sum_x, sum_y, light, left, top, right, bottom; };

__device__ void flush(Region* regions, int label, Region r) {
    if (label == 0) return;
#if COMBINE
    unsigned peers = __match_any_sync(__activemask(), label);
    r = {__reduce_add_sync(peers, r.area),  __reduce_add_sync(peers, r.sum_x), __reduce_add_sync(peers, r.sum_y),
         __reduce_add_sync(peers, r.light), __reduce_min_sync(peers, r.left),  __reduce_min_sync(peers, r.top),
         __reduce_max_sync(peers, r.right), __reduce_max_sync(peers, r.bottom)};
    if (threadIdx.x % 32 != __ffs(peers) - 1) return;
#endif
    Region* to = regions + label;
    atomicAdd(&to->area, r.area), atomicAdd(&to->light, r.light);
    atomicAdd(&to->sum_x, r.sum_x), atomicAdd(&to->sum_y, r.sum_y);
    atomicMin(&to->left, r.left), atomicMin(&to->top, r.top);
    atomicMax(&to->right, r.right), atomicMax(&to->bottom, r.bottom);
}

extern "C" __global__ void region_props(const int* __restrict__ labels, const unsigned short* __restrict__ image,
                                        Region* regions, int n) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, first = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    int current = 0;
    Region r = {};
    for (unsigned y = first; y < first + ROWS; y++) {
        int label = labels[y * n + x];
        if (label != current) {
            flush(regions, current, r);
            current = label, r = {0, 0, 0, 0, x, y, x, y};
        }
        if (label) r.area++, r.sum_x += x, r.sum_y += y, r.light += image[y * n + x], r.bottom = y;
    }
    flush(regions, current, r);
}
