// A round of Wyllie's list ranking, with two jumps: a node takes over its successor's link and adds its distance. These
// lie apart or PACKED. A thread has ITEMS nodes under way, and the jumps may BYPASS L1.
template <bool STREAM>
__device__ __forceinline__ int2 fetch(const int* list, int node, int nodes) {
    int2 r;
    if (!STREAM) return PACKED ? __ldg((const int2*)list + node) : int2{__ldg(list + node), __ldg(list + nodes + node)};
#if PACKED
    asm volatile("ld.global.nc.L1::no_allocate.v2.s32 {%0, %1}, [%2];" : "=r"(r.x), "=r"(r.y) : "l"(list + 2 * node));
#else
    asm volatile("ld.global.nc.L1::no_allocate.s32 %0, [%1];" : "=r"(r.x) : "l"(list + node));
    asm volatile("ld.global.nc.L1::no_allocate.s32 %0, [%1];" : "=r"(r.y) : "l"(list + nodes + node));
#endif
    return r;
}

extern "C" __global__ void __launch_bounds__(256)
pointer_jumping(const int* list, int* out, volatile int* unfinished, int nodes) {
    bool more = false;
    for (int first = blockIdx.x * 256 * ITEMS + threadIdx.x; first < nodes; first += gridDim.x * 256 * ITEMS) {
        int2 own[ITEMS];
#pragma unroll
        for (int k = 0; k < ITEMS; k++) own[k] = fetch<false>(list, first + 256 * k, nodes);
#pragma unroll
        for (int k = 0; k < 2 * ITEMS; k++) {
            int2& link = own[k % ITEMS];
            if (link.x < 0) continue;
            int2 next = fetch<BYPASS>(list, link.x, nodes);
            link = {next.x, link.y + next.y};
        }
#pragma unroll
        for (int k = 0; k < ITEMS; k++) {
            int node = first + 256 * k;
            if (PACKED) __stcs((int2*)out + node, own[k]);
            else __stcs(out + node, own[k].x), __stcs(out + nodes + node, own[k].y);
            more |= own[k].x >= 0;
        }
    }
    if (__syncthreads_or(more) && threadIdx.x == 0) *unfinished = 1;
}
