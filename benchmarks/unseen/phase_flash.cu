// A reservoir simulator's flash: a thread splits a cell's six components between oil and gas. Cells of one phase leave
// at once; the rest solve Rachford and Rice's equation by guarded Newton steps, or by bisection.
constexpr int C = 6;
__device__ constexpr float TC[C] = {190.6f, 305.3f, 369.8f, 469.7f, 617.7f, 723.0f};
__device__ constexpr float PC[C] = {46.0f, 48.7f, 42.5f, 33.7f, 21.1f, 14.0f};
__device__ constexpr float OMEGA[C] = {0.011f, 0.099f, 0.152f, 0.251f, 0.49f, 0.718f};

extern "C" __global__ void __launch_bounds__(512)
phase_flash(const float* __restrict__ pressure, const float* __restrict__ temperature, const float* __restrict__ moles,
            float* __restrict__ vapour, float* __restrict__ oil, int cells) {
    for (int e = 0; e < EACH; e++) {
        int cell = (blockIdx.x * EACH + e) * blockDim.x + threadIdx.x;
        if (cell >= cells) return;
        float z[C], k[C], total = 0, bubble = 0, dew = 0, p = 1 / pressure[cell], t = 1 / temperature[cell], v;
#pragma unroll
        for (int c = 0; c < C; c++) total += z[c] = moles[c * cells + cell];
#pragma unroll
        for (int c = 0; c < C; c++) {
            z[c] *= 1 / total;
            k[c] = PC[c] * p * __expf(5.373f * (1 + OMEGA[c]) * (1 - TC[c] * t));
            bubble += z[c] * k[c], dew += __fdividef(z[c], k[c]);
        }
        if (bubble <= 1 || dew <= 1) {
            vapour[cell] = bubble > 1;
            for (int c = 0; c < C; c++) oil[c * cells + cell] = bubble > 1 ? 0 : z[c];
            continue;
        }
        float low = 0, high = 1;
        v = 0.5f;
        for (int step = 0; step < 30; step++) {
            float f = 0, slope = 0;
#pragma unroll
            for (int c = 0; c < C; c++) {
                float r = (k[c] - 1) / (1 + v * (k[c] - 1));
                f += z[c] * r, slope += z[c] * r * r;
            }
            if (fabsf(f) < 1e-5f) break;
            if (f > 0) low = v;
            else high = v;
            float next = v + f / slope;
            v = NEWTON && next > low && next < high ? next : 0.5f * (low + high);
        }
        vapour[cell] = v;
        for (int c = 0; c < C; c++) oil[c * cells + cell] = z[c] / (1 + v * (k[c] - 1));
    }
}
