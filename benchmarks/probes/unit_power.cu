// Keeps one unit busy on data that never settles, since a bit that does not change takes no energy.
#include <cuda_fp16.h>

#include "common.h"

constexpr int CHAINS = 8;

// x * x - 1.9 is chaotic, and stays within 2 of zero.
struct fp32 {
    float x;
    __device__ fp32(unsigned seed) : x(seed * 0x1p-32f) {}
    __device__ void step(fp32) { x = fmaf(x, x, -1.9f); }
};
struct fp64 {
    double x;
    __device__ fp64(unsigned seed) : x(seed * 0x1p-32) {}
    __device__ void step(fp64) { x = fma(x, x, -1.9); }
};
struct fp16 {
    __half2 pair;
    float x;
    __device__ fp16(unsigned seed) : pair(__floats2half2_rn(seed * 0x1p-32f, (seed & 0xffff) * 0x1p-16f)) {}
    __device__ void step(fp16) { x = __low2float(pair = __hfma2(pair, pair, __float2half2_rn(-1.9f))); }
};
struct integer {
    unsigned x;
    __device__ void step(integer other) { x = __funnelshift_l(x, x, 7) ^ other.x; }
};
struct multiply {
    unsigned x;
    __device__ void step(multiply other) { x = x * 0x9e3779b1u + other.x; }
};
struct sfu {
    float x;
    __device__ sfu(unsigned seed) : x(seed * 0x1p-32f) {}
    __device__ void step(sfu) { x = __cosf(9 * x); }
};
struct shuffle {
    unsigned x;
    __device__ void step(shuffle) { x = __shfl_xor_sync(~0u, x, 5); }
};

#ifdef UNIT
extern "C" __global__ void pipe_power(float* out, int trips, int lanes) {
    unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    auto seeded = [=](int j) { return UNIT{mixed(CHAINS * thread + j + 1)}; };
    UNIT chains[CHAINS] = {seeded(0), seeded(1), seeded(2), seeded(3), seeded(4), seeded(5), seeded(6), seeded(7)};
    if (threadIdx.x % 32 >= lanes) return;
#pragma unroll 1
    for (int k = 0; k < trips; k++)
#pragma unroll
        for (int j = 0; j < 8 * CHAINS; j++) chains[j % CHAINS].step(chains[(j + 3) % CHAINS]);
    float all = 0;
    for (auto& chain : chains) all += chain.x;
    out[thread] = all;
}
#else
// The grid walks round `words` words of 16 bytes, which lie in L1, in L2 or in DRAM as their number decides.
extern "C" __global__ void memory_power(uint4* data, int words, int trips, int writes) {
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x, sum = mixed(at);
#pragma unroll 8
    for (int k = 0; k < trips; k++, at += gridDim.x * blockDim.x) {
        if (writes) {
            sum *= 0x9e3779b1u;
            data[at & words - 1] = make_uint4(sum, sum * 3, sum * 5, sum * 7);
        } else {
            uint4 word = data[at & words - 1];
            sum ^= word.x ^ word.y ^ word.z ^ word.w;
        }
    }
    if (sum == 0x5bd1e995) data->x = sum;
}
#endif
