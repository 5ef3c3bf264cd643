// Virtual screening: each compound's greatest Tanimoto similarity to known drugs, on fingerprints of 1,024 bits, by the
// one-bit mma. A warp holds 16 * TILES compounds; the drugs may be STAGED in shared memory.
__device__ __forceinline__ void count_common(int (&d)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3,
                                             unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));
}

extern "C" __global__ void tanimoto(const uint4* __restrict__ library, const int* __restrict__ library_bits,
                                    const uint4* __restrict__ drugs, const int2* __restrict__ drug_bits,
                                    float* __restrict__ similarity, int queries) {
    extern __shared__ uint4 staged[];
    int group = threadIdx.x % 32 / 4, part = threadIdx.x % 4;
    int first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 16 * TILES + group;
    if (STAGED) {
        for (int i = threadIdx.x; i < 8 * queries; i += blockDim.x) staged[i / 8 * 9 + i % 8] = drugs[i];
        __syncthreads();
    }
    uint4 a[2 * TILES][2];
    int bits[2 * TILES];
    float best[2 * TILES] = {};
#pragma unroll
    for (int r = 0; r < 2 * TILES; r++) {
        bits[r] = library_bits[first + 8 * r];
        for (int h = 0; h < 2; h++) a[r][h] = library[size_t(first + 8 * r) * 8 + 2 * part + h];
    }
    for (int q = 0; q < queries; q += 8) {
        uint4 b[2];
        for (int h = 0; h < 2; h++)
            b[h] = STAGED ? staged[(q + group) * 9 + 2 * part + h] : drugs[(q + group) * 8 + 2 * part + h];
        int2 theirs = drug_bits[q / 2 + part];
#pragma unroll
        for (int t = 0; t < TILES; t++) {
            int both[4] = {};
#pragma unroll
            for (int h = 0; h < 2; h++) {
                uint4 top = a[2 * t][h], bottom = a[2 * t + 1][h];
                count_common(both, top.x, bottom.x, top.y, bottom.y, b[h].x, b[h].y);
                count_common(both, top.z, bottom.z, top.w, bottom.w, b[h].z, b[h].w);
            }
#pragma unroll
            for (int e = 0; e < 4; e++) {
                int r = 2 * t + e / 2, either = bits[r] + (e % 2 ? theirs.y : theirs.x) - both[e];
                best[r] = fmaxf(best[r], __fdividef(both[e], either));
            }
        }
    }
#pragma unroll
    for (int r = 0; r < 2 * TILES; r++) {
        for (int step = 1; step < 4; step *= 2) best[r] = fmaxf(best[r], __shfl_xor_sync(~0u, best[r], step));
        if (part == 0) similarity[first + 8 * r] = best[r];
    }
}
