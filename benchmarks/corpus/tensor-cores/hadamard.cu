// The randomised Hadamard rotation that spreads outliers before quantising, on rows of 1,024 bfloat16. Two products
// with H16 transform 256 values in a warp's registers, and butterflies join the four pieces. A warp takes ROWS rows.
#include <cuda_bf16.h>

__device__ __forceinline__ unsigned pack(float low, float high) {
    __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
    return reinterpret_cast<unsigned&>(pair);
}

// H16 times a 16 x 16 tile. Taken as the next B operand, the result is transposed.
__device__ __forceinline__ void transform(unsigned h, uint4 x, float (&d)[8]) {
#pragma unroll
    for (int j = 0; j < 2; j++)
        asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %4, %4, %5}, {%6, %7}, "
            "{%8, %8, %8, %8};"
            : "=f"(d[2 * j]), "=f"(d[2 * j + 1]), "=f"(d[2 * j + 4]), "=f"(d[2 * j + 5])
            : "r"(h), "r"(h ^ 0x80008000u), "r"(j ? x.z : x.x), "r"(j ? x.w : x.y), "f"(0.f));
}

__device__ __forceinline__ uint4 narrow(const float (&d)[8]) {
    return {pack(d[0], d[1]), pack(d[2], d[3]), pack(d[4], d[5]), pack(d[6], d[7])};
}

extern "C" __global__ void __launch_bounds__(256)
hadamard(const uint4* __restrict__ in, const uint4* __restrict__ signs, uint4* __restrict__ out) {
    const int lane = threadIdx.x % 32, row = lane / 4, column = lane % 4 * 2;
    const size_t base = size_t((blockIdx.x * blockDim.x + threadIdx.x) / 32) * ROWS * 128 + lane;
    const unsigned h = pack(__popc(row & column) & 1 ? -.25f : .25f, __popc(row & (column + 1)) & 1 ? -.25f : .25f);
    uint4 x[ROWS][4];
#pragma unroll
    for (int i = 0; i < 4 * ROWS; i++) x[i / 4][i % 4] = __ldcs(in + base + 32 * i);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        float y[4][8];
#pragma unroll
        for (int p = 0; p < 4; p++) {
            uint4 s = signs[32 * p + lane], v = x[r][p];
            transform(h, {v.x ^ s.x, v.y ^ s.y, v.z ^ s.z, v.w ^ s.w}, y[p]);
            transform(h, narrow(y[p]), y[p]);
        }
#pragma unroll
        for (int e = 0; e < 8; e++) {
            float a = y[0][e] + y[1][e], b = y[0][e] - y[1][e], c = y[2][e] + y[3][e], d = y[2][e] - y[3][e];
            y[0][e] = .5f * (a + c), y[1][e] = .5f * (b + d), y[2][e] = .5f * (a - c), y[3][e] = .5f * (b - d);
        }
#pragma unroll
        for (int p = 0; p < 4; p++) out[base + 128 * r + 32 * p] = narrow(y[p]);
    }
}
