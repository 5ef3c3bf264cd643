// A dot product in which one thread of each block adds up: from shared memory, from global memory, or into its result there.
extern "C" __global__ void one_adds_up(const float* a, const float* b, float* products, float* sums) {
    __shared__ float kept[THREADS];
    int first = blockIdx.x * THREADS, i = first + threadIdx.x;
    (WHERE == 0 ? kept[threadIdx.x] : products[i]) = a[i] * b[i];
    __syncthreads();
    if (threadIdx.x) return;
    float own;
    float& sum = WHERE == 2 ? sums[blockIdx.x] : own;
    sum = 0;
    for (int j = 0; j < blockDim.x; j++) sum += WHERE == 0 ? kept[j] : products[first + j];
    sums[blockIdx.x] = sum;
}
