// A segmentation's confusion matrix over 19 classes, in COPIES tables of shared memory. Labels come in patches.
constexpr int CLASSES = 19, CELLS = CLASSES * CLASSES;

extern "C" __global__ void confusion_counts(const unsigned char* __restrict__ truth, const unsigned char* __restrict__ guess,
                                            unsigned* matrix, int n) {
    __shared__ unsigned own[COPIES][CELLS];
    for (int c = threadIdx.x; c < COPIES * CELLS; c += blockDim.x) own[c / CELLS][c % CELLS] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        atomicAdd(&own[threadIdx.x % COPIES][truth[i] * CLASSES + guess[i]], 1);
    __syncthreads();
    for (int c = threadIdx.x; c < CELLS; c += blockDim.x) {
        unsigned sum = 0;
        for (int copy = 0; copy < COPIES; copy++) sum += own[copy][c];
        if (sum) atomicAdd(matrix + c, sum);
    }
}
