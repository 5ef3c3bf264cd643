// A year's claims on each policy: a Poisson number of them, each with a log-normal size from Marsaglia's polar method.
__device__ float uniform(unsigned& state) {
    state = state * 747796405u + 2891336453u;
    unsigned word = (state >> ((state >> 28) + 4) ^ state) * 277803737u;
    return (((word >> 22 ^ word) >> 8) + 0.5f) / 16777216;
}
__device__ float logarithm(float x) { return FAST ? __logf(x) : logf(x); }

extern "C" __global__ void claim_totals(const float* exposures, float* totals, int n, float rate) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        unsigned state = i * 2654435761u;
        float left = rate * (0.5f + exposures[i]), total = 0;
        while ((left += logarithm(uniform(state))) > 0) {
            float u, s;
            do {
                u = 2 * uniform(state) - 1;
                float v = 2 * uniform(state) - 1;
                s = u * u + v * v;
            } while (s >= 1);
            float normal = u * sqrtf(-2 * logarithm(s) / s);
            total += fminf(fmaxf((FAST ? __expf(normal) : expf(normal)) - 0.5f, 0), 20);
        }
        totals[i] = total;
    }
}
