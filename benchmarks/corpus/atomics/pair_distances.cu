// The radial distribution of a liquid in a periodic unit box: a block counts the distances from its atoms to a tile of others,
// in COPIES shared histograms. A thread holds ATOMS atoms.
constexpr int BINS = 256, TILE = 512;

extern "C" __global__ void pair_distances(const float4* __restrict__ atoms, unsigned long long* counts, float cutoff) {
    __shared__ float4 others[TILE];
    __shared__ unsigned local[BINS * COPIES];
    for (int i = threadIdx.x; i < TILE; i += blockDim.x) others[i] = atoms[blockIdx.y * TILE + i];
    for (int i = threadIdx.x; i < BINS * COPIES; i += blockDim.x) local[i] = 0;
    float4 own[ATOMS];
    for (int a = 0; a < ATOMS; a++) own[a] = atoms[(blockIdx.x * ATOMS + a) * blockDim.x + threadIdx.x];
    __syncthreads();
    float bins_per_length = BINS / cutoff;
    for (int j = 0; j < TILE; j++) {
        float4 other = others[j];
#pragma unroll
        for (int a = 0; a < ATOMS; a++) {
            float x = fabsf(own[a].x - other.x), y = fabsf(own[a].y - other.y), z = fabsf(own[a].z - other.z);
            x = fminf(x, 1 - x), y = fminf(y, 1 - y), z = fminf(z, 1 - z);
            float squared = x * x + y * y + z * z;
            if (squared > 0 && squared < cutoff * cutoff) {
                int bin = min((int)(sqrtf(squared) * bins_per_length), BINS - 1);
                atomicAdd(&local[bin * COPIES + threadIdx.x % COPIES], 1u);
            }
        }
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < BINS; bin += blockDim.x) {
        unsigned sum = 0;
        for (int c = 0; c < COPIES; c++) sum += local[bin * COPIES + c];
        if (sum) atomicAdd(&counts[bin], (unsigned long long)sum);
    }
}
