// A camera sensor's photon counts: a Poisson draw for each pixel, by multiplying uniforms where the light is dim, and by Hoermann's
// transformed rejection elsewhere. FAST uses the approximate logarithm and exponential.
__device__ unsigned scramble(unsigned state) {
    unsigned word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return (word >> 22) ^ word;
}
__device__ float uniform(unsigned& state) {
    state = state * 747796405u + 2891336453u;
    return ((scramble(state) >> 9) + 0.5f) * (1.0f / 8388608);
}
__device__ float logarithm(float x) { return FAST ? __logf(x) : logf(x); }

__device__ int poisson(float mean, unsigned state) {
    if (mean < 10) {
        float limit = FAST ? __expf(-mean) : expf(-mean);
        int count = 0;
        for (float product = uniform(state); product > limit; product *= uniform(state)) count++;
        return count;
    }
    float b = 0.931f + 2.53f * sqrtf(mean), a = -0.059f + 0.02483f * b, sure = 0.9277f - 3.6224f / (b - 2);
    for (int attempt = 0; attempt < 64; attempt++) {
        float u = uniform(state) - 0.5f, v = uniform(state), rest = 0.5f - fabsf(u);
        float k = floorf((2 * a / rest + b) * u + mean + 0.43f);
        if (rest >= 0.07f && v <= sure) return k;
        if (k < 0 || (rest < 0.013f && v > rest)) continue;
        float hat = (1.1239f + 1.1328f / (b - 3.4f)) / (a / (rest * rest) + b);
        if (logarithm(v * hat) <= k * logarithm(mean) - mean - lgammaf(k + 1)) return k;
    }
    return mean;
}

extern "C" __global__ void shot_noise(const float* __restrict__ light, unsigned short* __restrict__ counts, float exposure,
                                      unsigned seed, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        counts[i] = min(poisson(exposure * light[i], scramble(i * 2654435761u + seed)), 65535);
}
