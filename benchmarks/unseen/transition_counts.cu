// How often each state of a Markov chain follows each other, counted in shared memory first.
extern "C" __global__ void transition_counts(const unsigned char* __restrict__ states, int* counts, int n) {
    __shared__ int own[STATES * STATES];
    for (int i = threadIdx.x; i < STATES * STATES; i += blockDim.x) own[i] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) atomicAdd(own + states[i] * STATES + states[i + 1], 1);
    __syncthreads();
    for (int i = threadIdx.x; i < STATES * STATES; i += blockDim.x) atomicAdd(counts + i, own[i]);
}
