// The five sums of a straight-line fit, to which every thread adds atomically: directly, or by way of its block's.
extern "C" __global__ void one_total(const float* xs, const float* ys, T* totals) {
    __shared__ T own[5];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (STAGED && threadIdx.x < 5) own[threadIdx.x] = 0;
    if (STAGED) __syncthreads();
    T x = xs[i] * 100, y = ys[i] * 100, terms[] = {x, y, x * x, x * y, y * y};
    for (int k = 0; k < 5; k++) atomicAdd((STAGED ? own : totals) + k, terms[k]);
    if (STAGED) __syncthreads();
    if (STAGED && threadIdx.x < 5) atomicAdd(totals + threadIdx.x, own[threadIdx.x]);
}
