// A search for pulsars: for each trial dispersion, sums 256 channels of bytes along the curve of their delays, without
// those that interference has spoilt. A thread makes SAMPLES times of one trial.
constexpr int CHANNELS = 256;
__constant__ float delays[CHANNELS];
__constant__ unsigned char live[CHANNELS];

extern "C" __global__ void dedisperse(const unsigned char* __restrict__ spectra, float* __restrict__ series, int length,
                                      int pitch) {
    const int time = blockIdx.x * blockDim.x * SAMPLES + threadIdx.x, trial = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned sums[SAMPLES] = {}, used = 0;
#pragma unroll 4
    for (int channel = 0; channel < CHANNELS; ++channel) {
        if (!live[channel]) continue;
        const unsigned char* from = spectra + channel * pitch + time + __float2int_rn(trial * delays[channel]);
#pragma unroll
        for (int s = 0; s < SAMPLES; ++s) sums[s] += from[s * blockDim.x];
        ++used;
    }
    for (int s = 0; s < SAMPLES; ++s) series[trial * length + time + s * blockDim.x] = sums[s] / (float)used;
}
