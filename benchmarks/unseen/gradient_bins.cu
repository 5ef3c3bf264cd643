// Boosted trees: sums of gradients and Hessians in 256 bins of each of 32 features, first in shared memory.
extern "C" __global__ void gradient_bins(const unsigned char* __restrict__ bins, const float2* __restrict__ gradients,
                                         float* sums, int rows, int chunk) {
    __shared__ float own[FEATURES * 512];
    for (int i = threadIdx.x; i < FEATURES * 512; i += blockDim.x) own[i] = 0;
    __syncthreads();
    int end = min(rows, (blockIdx.x + 1) * chunk);
    for (int row = blockIdx.x * chunk + threadIdx.x; row < end; row += blockDim.x) {
        float2 g = gradients[row];
        for (int f = 0; f < FEATURES; f++) {
            int bin = bins[(size_t)(blockIdx.y * FEATURES + f) * rows + row];
            atomicAdd(&own[f * 512 + bin], g.x);
            atomicAdd(&own[f * 512 + 256 + bin], g.y);
        }
    }
    __syncthreads();
    for (int i = threadIdx.x; i < FEATURES * 512; i += blockDim.x) atomicAdd(&sums[blockIdx.y * FEATURES * 512 + i], own[i]);
}
