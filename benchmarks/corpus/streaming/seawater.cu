// An ocean model's equation of state, after the Fortran: UNESCO's density of sea water from temperature, salinity and
// pressure in bars, and zero below the floor. A thread takes LEVELS levels of a column.
extern "C" __global__ void seawater(const double* temp, const double* salt, const double* pressure, const int* kmt,
                                    double* rho, int columns) {
    int ij = blockIdx.x * blockDim.x + threadIdx.x;
    if (ij >= columns) return;
    for (int k = blockIdx.y * LEVELS; k < (blockIdx.y + 1) * LEVELS; k++) {
        size_t ijk = (size_t)k * columns + ij;
        if (k >= kmt[ij]) {
            rho[ijk] = 0.0;
            continue;
        }
        double t = temp[ijk], s = salt[ijk], p = pressure[k], s15 = s * sqrt(s);
        double pure = 999.842594 +
                      t * (6.793952e-2 + t * (-9.09529e-3 + t * (1.001685e-4 + t * (-1.120083e-6 + t * 6.536332e-9))));
        double rho0 = pure + s * (0.824493 + t * (-4.0899e-3 + t * (7.6438e-5 + t * (-8.2467e-7 + t * 5.3875e-9)))) +
                      s15 * (-5.72466e-3 + t * (1.0227e-4 - t * 1.6546e-6)) + 4.8314e-4 * s * s;
        double k0 = 19652.21 + t * (148.4206 + t * (-2.327105 + t * (1.360477e-2 - t * 5.155288e-5))) +
                    s * (54.6746 + t * (-0.603459 + t * (1.09987e-2 - t * 6.167e-5))) +
                    s15 * (7.944e-2 + t * (1.6483e-2 - t * 5.3009e-4));
        double k1 = 3.239908 + t * (1.43713e-3 + t * (1.16092e-4 - t * 5.77905e-7)) +
                    s * (2.2838e-3 + t * (-1.0981e-5 - t * 1.6078e-6)) + 1.91075e-4 * s15;
        double k2 = 8.50935e-5 + t * (-6.12293e-6 + t * 5.2787e-8) +
                    s * (-9.9348e-7 + t * (2.0816e-8 + t * 9.1697e-10));
        rho[ijk] = rho0 / (1.0 - p / (k0 + p * (k1 + p * k2)));
    }
}
