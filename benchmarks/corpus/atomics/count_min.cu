// A count-min sketch of a stream with heavy hitters. With COMBINE, the lanes that hold one key add once.
extern "C" __global__ void count_min(const unsigned* __restrict__ keys, unsigned* sketch, int n, unsigned width) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned key = keys[i], count = 1;
        if (COMBINE) {
            unsigned peers = __match_any_sync(~0u, key);
            count = __ffs(peers) - 1 == threadIdx.x % 32 ? __popc(peers) : 0;
        }
        for (int d = 0; d < DEPTH; d++) {
            unsigned hash = (key + d * 0x9e3779b9u) * 0x85ebca6bu;
            hash = (hash ^ hash >> 15) * 0xc2b2ae35u;
            if (count) atomicAdd(&sketch[d * width + __umulhi(hash, width)], count);
        }
    }
}
