// A block brings tiles from L2 into shared memory, through registers, and meets after each.
__global__ void staged_tiles(const float4 *in, float *out, int steps) {
    __shared__ float4 tile[256 * WORDS];
    float sum = 0;
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        float4 words[WORDS];
        for (int at = 0; at < WORDS; at++)
            words[at] = __ldcg(in + ((blockIdx.x * 2 + step % 2) * WORDS + at) * blockDim.x + threadIdx.x);
        for (int at = 0; at < WORDS; at++) tile[at * blockDim.x + threadIdx.x] = words[at];
        __syncthreads();
        sum += tile[blockDim.x * WORDS - 1 - threadIdx.x].x;
        __syncthreads();
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
