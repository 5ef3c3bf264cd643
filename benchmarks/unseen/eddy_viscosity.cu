// Large-eddy simulation of a channel: the WALE model's viscosity from all nine gradients of the velocity, in double
// precision, on a grid stretched in z with one ghost layer. A thread marches up PLANES planes.
extern "C" __global__ void __launch_bounds__(512)
eddy_viscosity(const double* __restrict__ velocity, const double* __restrict__ inverse_dz,
               const double* __restrict__ filter, double* __restrict__ viscosity, int n, int nz, double inverse_dx) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, z0 = blockIdx.z * PLANES;
    int pitch = n + 2, plane = pitch * pitch, volume = plane * (nz + 2);
    const double* u = velocity + (z0 + 1) * plane + (y + 1) * pitch + x + 1;
    double below[3], here[3];
    for (int c = 0; c < 3; c++) below[c] = u[c * volume - plane], here[c] = u[c * volume];
    for (int z = z0; z < z0 + PLANES; z++, u += plane) {
        double g[3][3], square[3][3], strain = 0, deviator = 0;
        for (int c = 0; c < 3; c++) {
            const double* v = u + c * volume;
            double above = v[plane];
            g[c][0] = 0.5 * inverse_dx * (v[1] - v[-1]), g[c][1] = 0.5 * inverse_dx * (v[pitch] - v[-pitch]);
            g[c][2] = 0.5 * inverse_dz[z] * (above - below[c]);
            below[c] = here[c], here[c] = above;
        }
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++) square[i][j] = g[i][0] * g[0][j] + g[i][1] * g[1][j] + g[i][2] * g[2][j];
        double third = (square[0][0] + square[1][1] + square[2][2]) * (1.0 / 3);
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 3; j++) {
                double s = 0.5 * (g[i][j] + g[j][i]), d = 0.5 * (square[i][j] + square[j][i]) - (i == j ? third : 0);
                strain += s * s, deviator += d * d;
            }
        double root = sqrt(deviator), scale = strain * strain * sqrt(strain) + deviator * sqrt(root) + 1e-30;
        viscosity[(z * n + y) * n + x] = 0.1056 * filter[z] * filter[z] * deviator * root / scale;
    }
}
