// Exponential smoothing forwards and back, in which each step reads from memory what the one before has stored there.
extern "C" __global__ void decay_in_place(float* x, float* y, int length, int series_stride, int step) {
    size_t first = (size_t)(blockIdx.x * blockDim.x + threadIdx.x) * series_stride;
    x += first, y += first;
    for (int t = 1; t < length; t++) {
        y[t * step] = 0.9f * y[(t - 1) * step] + 0.1f * x[t * step];
        x[t * step] = 0.5f * (x[t * step] + x[(t - 1) * step]);
    }
    for (int t = length - 2; t >= 0; t--) y[t * step] = 0.9f * y[(t + 1) * step] + 0.1f * y[t * step];
}
