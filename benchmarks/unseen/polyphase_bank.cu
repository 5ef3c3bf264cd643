// The filters of a radio telescope's channeliser. A block stages SPECTRA windows of 32 channels, with their taps.
extern "C" __global__ void polyphase_bank(const char2* __restrict__ in, const float* __restrict__ weights,
                                          float2* __restrict__ out, int channels) {
    __shared__ float2 window[SPECTRA + TAPS - 1][32];
    __shared__ float taps[TAPS][32];
    int lane = threadIdx.x, channel = blockIdx.x * 32 + lane, first = blockIdx.y * SPECTRA;
    for (int s = threadIdx.y; s < SPECTRA + TAPS - 1; s += blockDim.y) {
        char2 sample = in[(first + s) * channels + channel];
        window[s][lane] = {float(sample.x), float(sample.y)};
    }
    for (int t = threadIdx.y; t < TAPS; t += blockDim.y) taps[t][lane] = weights[t * channels + channel];
    __syncthreads();
    for (int s = threadIdx.y; s < SPECTRA; s += blockDim.y) {
        float2 sum = {};
        for (int t = 0; t < TAPS; t++) sum.x += taps[t][lane] * window[s + t][lane].x, sum.y += taps[t][lane] * window[s + t][lane].y;
        out[(first + s) * channels + channel] = sum;
    }
}
