// A Gaussian estimate of the density at each query in four dimensions. The samples pass through shared memory.
extern "C" __global__ void kernel_density(const float4* __restrict__ samples, const float4* __restrict__ queries,
                                          float* __restrict__ density, int n, float sharpness) {
    __shared__ float4 tile[THREADS];
    int first = blockIdx.x * THREADS * EACH + threadIdx.x;
    float4 q[EACH];
    float sum[EACH] = {};
    for (int e = 0; e < EACH; e++) q[e] = queries[first + e * THREADS];
    for (int start = 0; start < n; start += THREADS) {
        tile[threadIdx.x] = samples[start + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < THREADS; j++)
            for (int e = 0; e < EACH; e++) {
                float x = q[e].x - tile[j].x, y = q[e].y - tile[j].y, z = q[e].z - tile[j].z, w = q[e].w - tile[j].w;
                sum[e] += __expf(-sharpness * (x * x + y * y + z * z + w * w));
            }
        __syncthreads();
    }
    for (int e = 0; e < EACH; e++) density[first + e * THREADS] = sum[e] / n;
}
