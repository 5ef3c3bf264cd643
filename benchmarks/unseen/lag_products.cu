// The autocorrelation of frames of speech, for finding their pitch. A block stages a frame, and a thread takes LAGS lags.
constexpr int FRAME = 1024, MOST = 512;

extern "C" __global__ void lag_products(const float* __restrict__ audio, float* __restrict__ products, int hop) {
    __shared__ float frame[FRAME + MOST];
    for (int i = threadIdx.x; i < FRAME + MOST; i += blockDim.x) frame[i] = i < FRAME ? audio[blockIdx.x * hop + i] : 0;
    __syncthreads();
    for (int lag = threadIdx.x; lag < MOST / LAGS; lag += blockDim.x) {
        float sums[LAGS] = {};
        for (int i = 0; i < FRAME; i++)
            for (int k = 0; k < LAGS; k++) sums[k] += frame[i] * frame[i + lag + k * (MOST / LAGS)];
        for (int k = 0; k < LAGS; k++) products[blockIdx.x * MOST + lag + k * (MOST / LAGS)] = sums[k];
    }
}
