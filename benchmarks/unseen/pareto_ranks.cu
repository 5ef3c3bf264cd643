// How many designs beat each one in all four objectives. Rivals come through shared memory, and a thread takes EACH designs.
extern "C" __global__ void pareto_ranks(const float4* __restrict__ costs, int* beaten, int n) {
    extern __shared__ float4 rivals[];
    int first = blockIdx.x * blockDim.x * EACH + threadIdx.x, counts[EACH] = {};
    float4 own[EACH];
    for (int k = 0; k < EACH; k++) own[k] = costs[first + k * blockDim.x];
    for (int tile = 0; tile < n; tile += blockDim.x) {
        rivals[threadIdx.x] = costs[tile + threadIdx.x];
        __syncthreads();
        for (int r = 0; r < blockDim.x; r++) {
            float4 rival = rivals[r];
            for (int k = 0; k < EACH; k++) counts[k] += (rival.x < own[k].x) & (rival.y < own[k].y) & (rival.z < own[k].z) & (rival.w < own[k].w);
        }
        __syncthreads();
    }
    for (int k = 0; k < EACH; k++) beaten[first + k * blockDim.x] = counts[k];
}
