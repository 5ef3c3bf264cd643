// Optimal transport between sets of 64 points by Sinkhorn's iteration. A block keeps one problem in shared memory and scales its
// rows and columns in turn, with LANES threads to each.
constexpr int N = 64, PITCH = N + PAD;

template <bool COLUMNS>
__device__ void rescale(const float* matrix, const float* other, float* scales) {
    int lane = threadIdx.x % LANES;
    for (int line = threadIdx.x / LANES; line < N; line += blockDim.x / LANES) {
        float sum = 0;
#pragma unroll 8
        for (int k = lane; k < N; k += LANES) sum += matrix[COLUMNS ? k * PITCH + line : line * PITCH + k] * other[k];
        for (int step = LANES / 2; step; step /= 2) sum += __shfl_xor_sync(0xffffffffu, sum, step);
        if (lane == 0) scales[line] = (1.0f / N) / sum;
    }
    __syncthreads();
}

extern "C" __global__ void sinkhorn(const float* __restrict__ costs, float* __restrict__ plans, int rounds, float sharpness) {
    __shared__ float matrix[N * PITCH], rows[N], columns[N];
    int first = blockIdx.x * N * N;
    for (int i = threadIdx.x; i < N * N; i += blockDim.x) matrix[i / N * PITCH + i % N] = __expf(-sharpness * costs[first + i]);
    if (threadIdx.x < N) columns[threadIdx.x] = 1;
    __syncthreads();
    for (int round = 0; round < rounds; round++) {
        rescale<false>(matrix, columns, rows);
        rescale<true>(matrix, rows, columns);
    }
    for (int i = threadIdx.x; i < N * N; i += blockDim.x) plans[first + i] = rows[i / N] * matrix[i / N * PITCH + i % N] * columns[i % N];
}
