// Lossless audio coding: a block finds a frame's autocorrelation, a predictor of order 12 by Levinson and Durbin, and
// the residual. METHOD 0 sums each lag by a tree, 1 gives each lag to a warp, and 2 keeps all lags in registers.
constexpr int FRAME = 4096, ORDER = 12, WARPS = THREADS / 32;

__device__ float warp_sum(float v) {
    for (int d = 16; d > 0; d /= 2) v += __shfl_xor_sync(~0u, v, d);
    return v;
}

extern "C" __global__ void __launch_bounds__(THREADS)
linear_prediction(const short* pcm, const float* window, float* predictors, int* residual) {
    __shared__ float x[FRAME + ORDER], partial[THREADS], r[ORDER + 1], a[ORDER];
    __shared__ short raw[ORDER + FRAME];
    int tid = threadIdx.x;
    if (tid < ORDER) x[FRAME + tid] = 0, raw[tid] = 0;
    for (int i = tid; i < FRAME; i += THREADS) x[i] = (raw[ORDER + i] = pcm[blockIdx.x * FRAME + i]) * window[i];
    __syncthreads();
#if METHOD == 0
    for (int lag = 0; lag <= ORDER; lag++) {
        float sum = 0;
        for (int i = tid; i < FRAME; i += THREADS) sum += x[i] * x[i + lag];
        partial[tid] = sum;
        __syncthreads();
        for (int s = THREADS / 2; s > 0; s >>= 1) {
            if (tid < s) partial[tid] += partial[tid + s];
            __syncthreads();
        }
        if (tid == 0) r[lag] = partial[0];
    }
#elif METHOD == 1
    for (int lag = tid / 32; lag <= ORDER; lag += WARPS) {
        float sum = 0;
        for (int i = tid % 32; i < FRAME; i += 32) sum += x[i] * x[i + lag];
        sum = warp_sum(sum);
        if (tid % 32 == 0) r[lag] = sum;
    }
#else
    float sums[ORDER + 1] = {};
    for (int i = tid; i < FRAME; i += THREADS)
        for (int lag = 0; lag <= ORDER; lag++) sums[lag] += x[i] * x[i + lag];
#pragma unroll
    for (int lag = 0; lag <= ORDER; lag++) {
        float sum = warp_sum(sums[lag]);
        if (tid % 32 == 0) partial[lag * WARPS + tid / 32] = sum;
    }
    __syncthreads();
    if (tid <= ORDER) {
        float sum = 0;
        for (int w = 0; w < WARPS; w++) sum += partial[tid * WARPS + w];
        r[tid] = sum;
    }
#endif
    __syncthreads();
    if (tid < 32) {
        float error = r[0] + 1, mine = 0;
        for (int m = 0; m < ORDER; m++) {
            float k = (r[m + 1] - warp_sum(tid < m ? mine * r[m - tid] : 0)) / error;
            float mirror = __shfl_sync(~0u, mine, (m - 1 - tid) & 31);
            mine = tid < m ? mine - k * mirror : tid == m ? k : 0;
            error *= 1 - k * k;
        }
        if (tid < ORDER) predictors[blockIdx.x * ORDER + tid] = a[tid] = mine;
    }
    __syncthreads();
    int q[ORDER];
    for (int j = 0; j < ORDER; j++) q[j] = __float2int_rn(a[j] * 1024);
    for (int i = tid; i < FRAME; i += THREADS) {
        int guess = 0;
        for (int j = 0; j < ORDER; j++) guess += q[j] * raw[ORDER + i - 1 - j];
        residual[blockIdx.x * FRAME + i] = raw[ORDER + i] - (guess >> 10);
    }
}
