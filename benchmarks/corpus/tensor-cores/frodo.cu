// Post-quantum key encapsulation for many sessions with one key: S A + E modulo 2 ** 16, with small secrets S. The
// public matrix, stored by columns, is split into low and high bytes in registers for two 8-bit mma.sync.
constexpr int DIM = 1344;

__device__ __forceinline__ void imma(int (&d)[4], uint2 top, uint2 bottom, unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
        : "r"(top.x), "r"(bottom.x), "r"(top.y), "r"(bottom.y), "r"(b0), "r"(b1));
}

extern "C" __global__ void __launch_bounds__(256)
frodo(const uint2* __restrict__ secrets, const uint4* __restrict__ matrix, const unsigned* __restrict__ noise,
      unsigned* __restrict__ out) {
    const int lane = threadIdx.x & 31, group = lane >> 2, part = lane & 3;
    const int row = (blockIdx.y * blockDim.x + threadIdx.x) / 32 * 16 * TM + group, col = blockIdx.x * 8 * TN;
    int low[TM][TN][4] = {}, high[TM][TN][4] = {};
#pragma unroll 2
    for (int step = 0; step < DIM / 32; step++) {
        uint2 s[2 * TM];
#pragma unroll
        for (int i = 0; i < 2 * TM; i++) s[i] = secrets[(row + 8 * i) * (DIM / 8) + 4 * step + part];
#pragma unroll
        for (int j = 0; j < TN; j++) {
            const uint4 a = matrix[(col + 8 * j + group) * (DIM / 8) + 4 * step + part];
            const unsigned l0 = __byte_perm(a.x, a.y, 0x6420), l1 = __byte_perm(a.z, a.w, 0x6420);
            const unsigned h0 = __byte_perm(a.x, a.y, 0x7531), h1 = __byte_perm(a.z, a.w, 0x7531);
#pragma unroll
            for (int i = 0; i < TM; i++)
                imma(low[i][j], s[2 * i], s[2 * i + 1], l0, l1), imma(high[i][j], s[2 * i], s[2 * i + 1], h0, h1);
        }
    }
#pragma unroll
    for (int i = 0; i < 2 * TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++) {
            const int at = ((row + 8 * i) * DIM + col + 8 * j) / 2 + part, e = i % 2 * 2;
            const int *l = low[i / 2][j], *h = high[i / 2][j];
            out[at] = __vadd2(__byte_perm(l[e] + 256u * h[e], l[e + 1] + 256u * h[e + 1], 0x5410), noise[at]);
        }
}
