// Metal plasticity at each quadrature point: an elastic trial stress, and where that passes von Mises's surface a
// radial return, by Newton's method on Voce's hardening with a power law. Tensors lie together or in PLANES.
#define AT(c) (PLANES ? (c) * n + p : p * 6 + (c))
constexpr double SHEAR = 80e3, BULK = 170e3, YIELD = 250, SATURATION = 180, RATE = 40, POWER = 0.4, STRENGTH = 120;

__device__ double flow_stress(double ep, double* slope) {
    double voce = SATURATION * exp(-RATE * ep), swift = STRENGTH * pow(ep + 1e-4, POWER);
    *slope = RATE * voce + POWER * swift / (ep + 1e-4);
    return YIELD + SATURATION - voce + swift;
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT / THREADS)
return_mapping(const double* strain, const double* ep_old, double* stress, double* ep_new, int n) {
    int p = blockIdx.x * THREADS + threadIdx.x;
    double s[6], ep = ep_old[p], norm = 0;
    for (int c = 0; c < 6; c++) s[c] = strain[AT(c)];
    double trace = s[0] + s[1] + s[2];
    for (int c = 0; c < 6; c++) {
        s[c] = c < 3 ? 2 * SHEAR * (s[c] - trace / 3) : SHEAR * s[c];
        norm += (c < 3 ? 1 : 2) * s[c] * s[c];
    }
    double q = sqrt(1.5 * norm), gamma = 0;
    if (q > YIELD) {
        for (int iter = 0; iter < 25; iter++) {
            double slope, residual = q - 3 * SHEAR * gamma - flow_stress(ep + gamma, &slope);
            if (residual < 1e-10 * YIELD) break;
            gamma += residual / (3 * SHEAR + slope);
        }
        if (gamma > 0)
            for (int c = 0; c < 6; c++) s[c] *= 1 - 3 * SHEAR * gamma / q;
    }
    for (int c = 0; c < 6; c++) stress[AT(c)] = s[c] + (c < 3 ? BULK * trace : 0);
    ep_new[p] = ep + gamma;
}
