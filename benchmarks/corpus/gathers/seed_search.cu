// Read alignment: backward search for seeds of 16 bases in a genome's FM index. A record of 32 bytes has the four counts so far and
// two bit planes of 64 bases; WIDE reads it as two vectors. A thread interleaves SEEDS searches.
__device__ unsigned rank_of(const unsigned* __restrict__ index, unsigned base, unsigned place) {
    const unsigned* record = index + place / 64 * 8;
#if WIDE
    uint4 counts = *(const uint4*)record;
    ulonglong2 planes = *(const ulonglong2*)(record + 4);
    unsigned before = base & 2 ? (base & 1 ? counts.w : counts.z) : (base & 1 ? counts.y : counts.x);
    unsigned long long high = planes.x, low = planes.y;
#else
    unsigned before = record[base];
    unsigned long long high = *(const unsigned long long*)(record + 4), low = *(const unsigned long long*)(record + 6);
#endif
    return before + __popcll((base & 2 ? high : ~high) & (base & 1 ? low : ~low) & ((1ull << place % 64) - 1));
}

extern "C" __global__ void seed_search(const unsigned* __restrict__ index, const unsigned* __restrict__ starts,
                                       const unsigned* __restrict__ seeds, uint2* __restrict__ ranges, unsigned length) {
    int first = blockIdx.x * SEEDS * blockDim.x + threadIdx.x;
    unsigned seed[SEEDS], from[SEEDS], to[SEEDS];
    for (int s = 0; s < SEEDS; s++) seed[s] = seeds[first + s * blockDim.x], from[s] = 0, to[s] = length;
    bool alive = true;
    for (int step = 0; step < 16 && alive; step++) {
        alive = false;
#pragma unroll
        for (int s = 0; s < SEEDS; s++) {
            if (from[s] >= to[s]) continue;
            unsigned base = seed[s] >> 2 * step & 3, start = starts[base];
            from[s] = start + rank_of(index, base, from[s]), to[s] = start + rank_of(index, base, to[s]);
            alive = true;
        }
    }
    for (int s = 0; s < SEEDS; s++) ranges[first + s * blockDim.x] = make_uint2(from[s], to[s]);
}
