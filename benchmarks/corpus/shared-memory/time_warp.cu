// Dynamic time warping of a query against many series, within a band around the diagonal. A block sweeps one table by its
// antidiagonals, the last three of which are in shared memory. With STAGED the two series are there too.
constexpr int N = 512;

extern "C" __global__ void time_warp(const float* __restrict__ query, const float* __restrict__ series, float* __restrict__ distances,
                                     int band) {
    __shared__ float diagonals[3][N];
    const float *a = query, *b = series + blockIdx.x * N;
#if STAGED
    __shared__ float copies[2][N];
    for (int i = threadIdx.x; i < N; i += blockDim.x) copies[0][i] = a[i], copies[1][i] = b[i];
    a = copies[0], b = copies[1];
    __syncthreads();
#endif
    float *older = diagonals[0], *old = diagonals[1], *now = diagonals[2];
    for (int d = 0; d < 2 * N - 1; d++) {
        int first = max(max(0, d - N + 1), (d - band + 1) >> 1), last = min(min(d, N - 1), (d + band) >> 1);
        for (int i = first + threadIdx.x; i <= last; i += blockDim.x) {
            int j = d - i;
            float best = d == 0 ? 0 : 1e30f, gap = a[i] - b[j];
            if (i > 0 && j > 0) best = older[i - 1];
            if (i > 0 && j - i < band) best = fminf(best, old[i - 1]);
            if (j > 0 && i - j < band) best = fminf(best, old[i]);
            now[i] = best + gap * gap;
        }
        __syncthreads();
        float* spare = older;
        older = old, old = now, now = spare;
    }
    if (threadIdx.x == 0) distances[blockIdx.x] = sqrtf(old[N - 1]);
}
