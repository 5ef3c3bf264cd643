// A chain of one collective OP, which each group of `lanes` does under its own mask.
__device__ unsigned shuffle(unsigned mask, unsigned x) { return __shfl_xor_sync(mask, x, 1); }
__device__ unsigned vote(unsigned mask, unsigned x) { return __ballot_sync(mask, x & 1); }
__device__ unsigned meet(unsigned mask, unsigned x) { return __syncwarp(mask), x * x; }
__device__ unsigned reduce(unsigned mask, unsigned x) { return __reduce_add_sync(mask, x); }
__device__ unsigned match(unsigned mask, unsigned x) { return __match_any_sync(mask, x >> 31); }

extern "C" __global__ void sub_warps(unsigned* out, int lanes, int trips) {
    unsigned mask = ~0u >> 32 - lanes << (threadIdx.x % 32 & -lanes), x = threadIdx.x;
#pragma unroll 1
    for (int k = 0; k < trips; k++)
#pragma unroll
        for (int j = 0; j < 4; j++) x = OP(mask, x) % 65536 + k;
    out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
