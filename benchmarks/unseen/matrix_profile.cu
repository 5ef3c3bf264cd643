// Motif search: each window of a query's best correlation with the windows of a periodic reference. A thread carries
// the covariances of DIAGONALS diagonals down 256 rows by SCAMP's update, whose terms the block keeps in shared memory.
constexpr int WINDOW = 64, ROWS = 256, WIDTH = THREADS * DIAGONALS;

// A window's terms are df, dg, its inverse norm and its mean.
extern "C" __global__ void __launch_bounds__(THREADS)
matrix_profile(const float* query, const float4* query_terms, const float* reference, const float4* reference_terms,
               unsigned* partial, int n, int rows) {
    __shared__ float4 down[ROWS], across[WIDTH + ROWS];
    __shared__ float a[WINDOW], b[WIDTH + WINDOW];
    __shared__ unsigned best[THREADS / 32][ROWS];
    int tid = threadIdx.x, top = blockIdx.y * ROWS, left = blockIdx.x * WIDTH + top;
    for (int i = tid; i < ROWS; i += THREADS) down[i] = query_terms[top + i];
    for (int i = tid; i < WIDTH + ROWS; i += THREADS) across[i] = reference_terms[(left + i) & (n - 1)];
    for (int i = tid; i < WIDTH + WINDOW; i += THREADS) b[i] = reference[(left + i) & (n - 1)];
    if (tid < WINDOW) a[tid] = query[top + tid] - query_terms[top].w;
    __syncthreads();
    float covariance[DIAGONALS] = {};
#pragma unroll 8
    for (int k = 0; k < WINDOW; k++)
        for (int d = 0; d < DIAGONALS; d++) covariance[d] += a[k] * b[tid + d * THREADS + k];
#pragma unroll 4
    for (int row = 0; row < ROWS; row++) {
        float4 q = down[row];
        unsigned key = 0;
#pragma unroll
        for (int d = 0; d < DIAGONALS; d++) {
            float4 r = across[tid + d * THREADS + row];
            float correlation = fmaxf(covariance[d] * q.z * r.z, 0);
            key = max(key, (__float_as_uint(correlation) & ~1023u) | (tid + d * THREADS));
            covariance[d] += q.x * r.y + q.y * r.x;
        }
        key = __reduce_max_sync(~0u, key);
        if (tid % 32 == 0) best[tid / 32][row] = key;
    }
    __syncthreads();
    for (int row = tid; row < ROWS; row += THREADS) {
        unsigned key = 0;
        for (int w = 0; w < THREADS / 32; w++) key = max(key, best[w][row]);
        partial[blockIdx.x * rows + top + row] = key;
    }
}
