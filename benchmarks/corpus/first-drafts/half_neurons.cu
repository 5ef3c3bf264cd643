// Leaky neurons with a sigmoid, stepped entirely in 16-bit arithmetic, singly or in pairs.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ half e(half x) { return hexp(x); }
__device__ half2 e(half2 x) { return h2exp(x); }
__device__ nv_bfloat16 e(nv_bfloat16 x) { return hexp(x); }
__device__ nv_bfloat162 e(nv_bfloat162 x) { return h2exp(x); }

extern "C" __global__ void half_neurons(const T* drive, T* rate, const T* terms, int n, int steps) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n * 2 / sizeof(T)) return;
    T input = drive[i], v = input, gain = terms[0], leak = terms[1], one = terms[2];
    for (int step = 0; step < steps; step++) v = v / leak + input / (one + e(-gain * v));
    rate[i] = v;
}
