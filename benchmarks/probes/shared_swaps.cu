// A few warps add floats in shared memory, each to words of its own, on each of which `meeting` lanes meet.
extern "C" __global__ void shared_swaps(float* out, int meeting, int trips) {
    __shared__ float sums[1024];
    sums[threadIdx.x] = 0;
    __syncthreads();
    for (int trip = 0; trip < trips; trip++) atomicAdd(&sums[threadIdx.x / meeting * meeting ^ trip & 31], 1.0f);
    __syncthreads();
    out[blockIdx.x * blockDim.x + threadIdx.x] = sums[threadIdx.x];
}
