// After some `work`, one lane of each warp stores to one of a few `words`: any of them or, if `by_block`, its block's.
extern "C" __global__ void hot_stores(float* flags, int words, int by_block, int trips, int work) {
    unsigned key = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
    float x = key;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        for (int k = 0; k < work; k++) x = x * x + 0.25f;
        key = (key + 1) * 0x9e3779b1u, key ^= key >> 15;
        if (threadIdx.x % 32 == 0) flags[(by_block ? blockIdx.x : key) & (words - 1)] = x;
    }
}
