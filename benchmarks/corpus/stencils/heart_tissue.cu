// A sheet of heart muscle: diffusion along turning fibres, and Beeler and Reuter's ionic currents with Rush-Larsen
// steps for the gates, whose rates are computed or come from a TABLE. A cell's states lie together or are PLANAR.
__constant__ double C[12][7] = {
    {0.0005, 0.083, 50, 0, 0, 0.057, 1}, {0.0013, -0.06, 20, 0, 0, -0.04, 1},  // x1
    {0, 0, 47, -1, 47, -0.1, -1},        {40, -0.056, 72, 0, 0, 0, 0},         // m
    {0.126, -0.25, 77, 0, 0, 0, 0},      {1.7, 0, 22.5, 0, 0, -0.082, 1},      // h
    {0.055, -0.25, 78, 0, 0, -0.2, 1},   {0.3, 0, 32, 0, 0, -0.1, 1},          // j
    {0.095, -0.01, -5, 0, 0, -0.072, 1}, {0.07, -0.017, 44, 0, 0, 0.05, 1},    // d
    {0.012, -0.008, 28, 0, 0, 0.15, 1},  {0.0065, -0.02, 30, 0, 0, -0.2, 1},   // f
};

__device__ double rate(const double* c, double v) {
    return (c[0] * exp(c[1] * (v + c[2])) + c[3] * (v + c[4])) / (exp(c[5] * (v + c[2])) + c[6]);
}

#define V(dx, dy) voltage[min(max(y + (dy), 0), n - 1) * n + min(max(x + (dx), 0), n - 1)]
#define STATE(k) (PLANAR ? (k) * n * n + cell : cell * 7 + (k))

extern "C" __global__ void heart_tissue(double* voltage, double* states, double* fibres, double* table,
                                        double* new_voltage, double* new_states, int n, double dt, double h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    int cell = y * n + x;
    double v = V(0, 0), s = sin(fibres[cell]), c = cos(fibres[cell]);
    double along = 0.001, across = 0.00025;
    double diffusion = (along * c * c + across * s * s) * (V(-1, 0) - 2 * v + V(1, 0));
    diffusion += (along * s * s + across * c * c) * (V(0, -1) - 2 * v + V(0, 1));
    diffusion += (along - across) * s * c * (V(1, 1) - V(1, -1) - V(-1, 1) + V(-1, -1)) / 2;

    double g[6];
    int row = min(max((int)((v + 100) * 20), 0), 2999);
    for (int k = 0; k < 6; k++) {
        double steady, decay;
        if (TABLE) {
            steady = table[row * 12 + 2 * k];
            decay = table[row * 12 + 2 * k + 1];
        } else {
            double alpha = rate(C[2 * k], v), beta = rate(C[2 * k + 1], v);
            steady = alpha / (alpha + beta);
            decay = exp(-dt * (alpha + beta));
        }
        g[k] = steady + (states[STATE(k)] - steady) * decay;
        new_states[STATE(k)] = g[k];
    }
    double calcium = states[STATE(6)];  // micromolar
    double ik1 = 1.4 * (exp(0.04 * (v + 85)) - 1) / (exp(0.08 * (v + 53)) + exp(0.04 * (v + 53))) +
                 0.07 * (v + 23) / (1 - exp(-0.04 * (v + 23)));
    double ix1 = g[0] * 0.8 * (exp(0.04 * (v + 77)) - 1) / exp(0.04 * (v + 35));
    double ina = (4 * pow(g[1], 3.0) * g[2] * g[3] + 0.003) * (v - 50);
    double is = 0.09 * g[4] * g[5] * (v + 82.3 + 13.0287 * log(calcium * 1e-6));
    new_states[STATE(6)] = calcium + dt * (-0.1 * is + 0.07 * (0.1 - calcium));
    new_voltage[cell] = v + dt * (diffusion / (h * h) - ik1 - ix1 - ina - is);
}
