// The wet-bulb temperature of each cell of a forecast, by Newton's method or by BISECTING, to a hundredth of a degree.
__device__ float saturation(float celsius) { return 6.112f * expf(17.62f * celsius / (243.12f + celsius)); }

extern "C" __global__ void wet_bulb(const float* temperature, const float* humidity, const float* pressure, float* result) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    float dry = temperature[at], vapour = humidity[at] * saturation(dry), slope = 0.000665f * pressure[at];
    float low = dry - 30 * (1.01f - humidity[at]), high = dry, wet = dry;
    for (int turn = 0; turn < 40; turn++) {
        if (BISECTING) wet = (low + high) / 2;
        float held = saturation(wet), excess = held - slope * (dry - wet) - vapour;
        if (BISECTING) {
            (excess > 0 ? high : low) = wet;
            if (high - low < 0.01f) break;
        } else {
            float step = excess / (held * 4283.8f / ((243.12f + wet) * (243.12f + wet)) + slope);
            wet -= step;
            if (fabsf(step) < 0.01f) break;
        }
    }
    result[at] = wet;
}
