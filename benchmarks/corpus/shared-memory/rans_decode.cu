// Decompression by asymmetric numeral systems: a warp decodes a chunk with 32 interleaved states, which refill from one
// stream. Shared memory has one PACKED entry for each slot, or a slot's symbol and then that symbol's range.
constexpr unsigned BITS = 12, SLOTS = 1 << BITS;

__device__ __forceinline__ unsigned lanes_below() {
    unsigned mask;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(mask));
    return mask;
}

extern "C" __global__ void rans_decode(const unsigned* __restrict__ table, const unsigned* __restrict__ states,
                                       const unsigned short* __restrict__ stream, const size_t* __restrict__ starts,
                                       unsigned char* __restrict__ out, int length) {
#if PACKED
    __shared__ unsigned entries[SLOTS];
    for (unsigned s = threadIdx.x; s < SLOTS; s += blockDim.x) entries[s] = table[s];
#else
    __shared__ unsigned char symbols[SLOTS];
    __shared__ ushort2 ranges[256];
    for (unsigned s = threadIdx.x; s < SLOTS; s += blockDim.x) {
        unsigned entry = table[s];
        symbols[s] = entry;
        if (entry >> 20 == 0) ranges[entry & 255] = make_ushort2(s, entry >> 8);
    }
#endif
    __syncthreads();
    unsigned id = blockIdx.x * blockDim.x + threadIdx.x, state = states[id];
    stream += starts[id / 32];
    out += size_t(id / 32) * length + id % 32;
#pragma unroll UNROLL
    for (int i = 0; i < length; i += 32) {
        unsigned slot = state % SLOTS;
#if PACKED
        unsigned entry = entries[slot], symbol = entry & 255;
        state = (entry >> 8 & SLOTS - 1) * (state >> BITS) + (entry >> 20);
#else
        unsigned symbol = symbols[slot];
        ushort2 range = ranges[symbol];
        state = range.y * (state >> BITS) + slot - range.x;
#endif
        out[i] = symbol;
        bool low = state < 1 << 16;
        unsigned readers = __ballot_sync(~0u, low);
        if (low) state = state << 16 | stream[__popc(readers & lanes_below())];
        stream += __popc(readers);
    }
}
