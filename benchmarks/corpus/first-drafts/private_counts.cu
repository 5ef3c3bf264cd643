// Each thread counts letters in an array of its own, local or in global memory, and then adds its counts to the totals.
extern "C" __global__ void private_counts(const unsigned char* text, int* totals, int* scratch, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, local[BINS];
    int* counts = WHERE ? scratch + t * BINS : local;
    for (int b = 0; b < BINS; b++) counts[b] = 0;
    for (int i = t; i < n; i += gridDim.x * blockDim.x) counts[text[i]]++;
    for (int b = 0; b < BINS; b++) atomicAdd(totals + b, counts[b]);
}
