// A tree of maxima in global memory, between neighbours, between neighbours in the first threads, or between halves.
extern "C" __global__ void halving_in_memory(float* data, float* tops) {
    float* own = data + blockIdx.x * blockDim.x;
    unsigned t = threadIdx.x;
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        unsigned apart = STYLE == 2 ? blockDim.x / 2 / step : step, at = STYLE == 1 ? 2 * step * t : t;
        if (STYLE == 0 ? t % (2 * step) == 0 : STYLE == 1 ? at < blockDim.x : t < apart) own[at] = fmaxf(own[at], own[at + apart]);
        __syncthreads();
    }
    if (t == 0) tops[blockIdx.x] = own[0];
}
