// Adds each land cell's runoff to the reach of river that it drains into. A thread takes RUN cells, a block's width apart.
extern "C" __global__ void river_inflows(const float* __restrict__ rain, const float* __restrict__ soaked,
                                         const int* __restrict__ reaches, float* inflows) {
    int cell = blockIdx.x * blockDim.x * RUN + threadIdx.x;
    for (int k = 0; k < RUN; k++, cell += blockDim.x) atomicAdd(inflows + reaches[cell], rain[cell] * (1 - 0.8f * soaked[cell]));
}
