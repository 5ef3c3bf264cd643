// Thunderstorm forecasts: a column's convective energy and inhibition, for the most unstable of four parcels, which
// LANES threads share. A parcel rises with its moist static energy, condensing by Newton's method, until it is spent.
constexpr int LEVELS = 64;
constexpr float CP = 1004, G = 9.81f, LATENT = 2.5e6f, DZ = 250;

__device__ float saturation(float t, float p) {
#if FAST
    return __fdividef(380.2f * __expf(__fdividef(17.67f * (t - 273.15f), t - 29.65f)), p);
#else
    return 380.2f * expf(17.67f * (t - 273.15f) / (t - 29.65f)) / p;
#endif
}

extern "C" __global__ void parcel_ascent(const float* __restrict__ temperature, const float* __restrict__ humidity,
                                         const float* __restrict__ pressure, float2* out, int columns) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, column = id / LANES;
    float2 best = {0, 0};
    for (int origin = id % LANES; origin < 4; origin += LANES) {
        float t = temperature[origin * columns + column], q = humidity[origin * columns + column];
        float energy = 0, inhibition = 0;
        for (int level = origin + 1; level < LEVELS; level++) {
            int at = level * columns + column;
            float p = pressure[at], around = temperature[at] * (1 + 0.61f * humidity[at]);
            t -= G / CP * DZ;
            float most = saturation(t, p);
            for (int k = 0; k < 8 && (k ? fabsf(q - most) : q - most) > 2e-6f; k++) {
                float slope = most * 4302.6f / ((t - 29.65f) * (t - 29.65f));
                float condensed = (q - most) / (1 + LATENT / CP * slope);
                q -= condensed, t += LATENT / CP * condensed;
                most = saturation(t, p);
            }
            float work = G * DZ * (t * (1 + 0.61f * q) - around) / around;
            if (work > 0) energy += work;
            else if (energy > 50) break;
            else if ((inhibition -= work) > 300) break;
        }
        if (energy > best.x) best = {energy, inhibition};
    }
    for (int d = LANES / 2; d > 0; d /= 2) {
        float2 other = {__shfl_xor_sync(~0u, best.x, d), __shfl_xor_sync(~0u, best.y, d)};
        if (other.x > best.x) best = other;
    }
    if (id % LANES == 0) out[column] = best;
}
