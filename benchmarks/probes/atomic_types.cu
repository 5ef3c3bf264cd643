// One kind of atomic on a table of 2 ** bits words, in global or SHARED memory, at random places with `run` lanes side by side.
#include <cuda_fp16.h>

#include "common.h"

typedef unsigned u32;
typedef unsigned long long u64;
#define KIND(name, T, call)                            \
    struct name {                                      \
        typedef T Type;                                \
        __device__ static u32 on(T* at, u32 x) { return call; } \
    };

KIND(add, u32, (atomicAdd(at, x), 0))
KIND(count, u32, (atomicAdd(at, 1), 0))
KIND(fetch, u32, atomicAdd(at, x))
KIND(take, u32, atomicAdd(at, 1))
KIND(least, u32, (atomicMin(at, x), 0))
KIND(swap, u32, atomicCAS(at, x, 1))
KIND(add_64, u64, (atomicAdd(at, u64(x)), 0))
KIND(least_64, u64, (atomicMin(at, u64(x)), 0))
KIND(swap_64, u64, atomicCAS(at, u64(x), 1))
KIND(add_float, float, (atomicAdd(at, float(x)), 0))
KIND(add_double, double, (atomicAdd(at, double(x)), 0))
KIND(add_half, __half, (atomicAdd(at, __float2half(x & 1 ? 1 : -1)), 0))
KIND(add_half2, __half2, (atomicAdd(at, __float2half2_rn(x & 1 ? 1 : -1)), 0))

extern "C" __global__ void atomic_types(OP::Type* table, u32* out, int bits, int run, int trips) {
    extern __shared__ u32 words[];
    if (SHARED) {
        for (int at = threadIdx.x; at < 2 << bits; at += blockDim.x) words[at] = 0;
        __syncthreads();
        table = (OP::Type*)words;
    }
    u32 t = blockIdx.x * blockDim.x + threadIdx.x, group = t / run * trips, lane = t % run, sum = 0;
#pragma unroll 1
    for (int k = 0; k < trips; k++) sum += OP::on(&table[(mixed(group + k) >> 32 - bits & ~(run - 1)) + lane], mixed(t + k));
    if (sum == 0x12345) *out = 1;
}
