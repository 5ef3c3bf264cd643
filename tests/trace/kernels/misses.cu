// A warp walks two rows of words together, and the second is `ahead` words further into its sectors.
extern "C" __global__ void two_rows(const float* a, const float* b, float* out, int ahead) {
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < 32; k++) sum += a[k] * b[k + ahead];
    out[threadIdx.x] = sum;
}

// A long loop that hops round and round 1 KiB
extern "C" __global__ void laps(const float* a, float* out, int trips) {
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < trips; k++) sum += a[k * 37 % 256];
    out[threadIdx.x] = sum;
}

extern "C" __global__ void gather(const float* table, const int* index, float* out) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    out[t] = table[index[t]];
}

#ifdef BINS
extern "C" __global__ void own_bins(const int* keys, int* out, int n) {
    int bins[BINS] = {};
    for (int i = threadIdx.x; i < n; i += blockDim.x) bins[keys[i]]++;
    for (int b = 0; b < BINS; b++) out[b * blockDim.x + threadIdx.x] = bins[b];
}
#endif

// Rows of blocks take 32 tables of 1 KiB in turns.
extern "C" __global__ void tables_in_turns(const int* bins, int* counts) {
    int t = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    atomicAdd(counts + blockIdx.y % 32 * 256 + bins[t], 1);
}
