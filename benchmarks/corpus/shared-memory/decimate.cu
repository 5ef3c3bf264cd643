// A radio's low-pass filter, which keeps every fourth complex sample. PAD spreads the strided reads over the banks.
__constant__ float weights[128];

extern "C" __global__ void decimate(const float2* __restrict__ in, float2* __restrict__ out, int taps) {
    extern __shared__ float2 window[];
    int count = blockDim.x * EACH, first = blockIdx.x * count;
    for (unsigned j = threadIdx.x; j < 4 * count + taps; j += blockDim.x) window[j + PAD * (j / 16)] = in[4 * first + j];
    __syncthreads();
    float2 sum[EACH] = {};
#pragma unroll 8
    for (int t = 0; t < taps; t++)
        for (int e = 0; e < EACH; e++) {
            unsigned j = 4 * (e * blockDim.x + threadIdx.x) + t;
            float2 s = window[j + PAD * (j / 16)];
            sum[e].x += weights[t] * s.x, sum[e].y += weights[t] * s.y;
        }
    for (int e = 0; e < EACH; e++) out[first + e * blockDim.x + threadIdx.x] = sum[e];
}
