// Singular values and left vectors of many 64 x 32 matrices, by one-sided Jacobi rotations in a round-robin order.
// LANES threads turn a pair of columns, which they read twice from shared memory or HOLD in registers.
constexpr int M = 64, N = 32, EACH = M / LANES;

template <int WIDTH>
__device__ __forceinline__ float group_sum(float v) {
#pragma unroll
    for (int step = WIDTH / 2; step; step >>= 1) v += __shfl_xor_sync(0xffffffffu, v, step);
    return v;
}

extern "C" __global__ void __launch_bounds__(N / 2 * LANES)
jacobi_svd(const float* __restrict__ in, float* __restrict__ vectors, float* __restrict__ values, int sweeps) {
    __shared__ float a[N][M + PAD];
    const int pair = threadIdx.x / LANES, lane = threadIdx.x % LANES;
    const size_t base = (size_t)blockIdx.x * M * N;
    for (int i = threadIdx.x; i < M * N; i += blockDim.x) a[i / M][i % M] = in[base + i];
    __syncthreads();
    for (int round = 0; round < sweeps * (N - 1); round++) {
        float* p = a[(round + pair) % (N - 1)] + lane;
        float* q = a[pair ? (round + N - 1 - pair) % (N - 1) : N - 1] + lane;
        float x[EACH], y[EACH], pp = 0, qq = 0, pq = 0;
#pragma unroll(HOLD ? EACH : 2)
        for (int r = 0; r < EACH; r++) {
            float u = p[r * LANES], v = q[r * LANES];
            if (HOLD) x[r] = u, y[r] = v;
            pp += u * u, qq += v * v, pq += u * v;
        }
        pp = group_sum<LANES>(pp), qq = group_sum<LANES>(qq), pq = group_sum<LANES>(pq);
        if (pq * pq > 1e-12f * pp * qq) {
            float zeta = (qq - pp) / (2 * pq), t = copysignf(1, zeta) / (fabsf(zeta) + sqrtf(1 + zeta * zeta));
            float c = rsqrtf(1 + t * t), s = c * t;
#pragma unroll(HOLD ? EACH : 2)
            for (int r = 0; r < EACH; r++) {
                float u = HOLD ? x[r] : p[r * LANES], v = HOLD ? y[r] : q[r * LANES];
                p[r * LANES] = c * u - s * v, q[r * LANES] = s * u + c * v;
            }
        }
        __syncthreads();
    }
    for (int column = pair; column < N; column += N / 2) {
        float squares = 0;
        for (int r = lane; r < M; r += LANES) squares += a[column][r] * a[column][r];
        float norm = sqrtf(group_sum<LANES>(squares));
        for (int r = lane; r < M; r += LANES) vectors[base + column * M + r] = a[column][r] / norm;
        if (lane == 0) values[blockIdx.x * N + column] = norm;
    }
}
