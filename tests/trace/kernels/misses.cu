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
