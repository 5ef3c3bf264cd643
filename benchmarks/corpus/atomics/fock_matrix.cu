// Hartree-Fock: repulsion integrals between pairs of s-type Gaussians, screened by Schwarz's bound, are added to the
// Coulomb and exchange matrices. A thread takes KETS kets; with REDUCE the lanes of one bra add its Coulomb term once.
struct ShellPair {
    double x, y, z, exponent, prefactor, bound;
};

__device__ double boys0(double t) {
    if (t < 1e-10) return 1.0;
    double root = sqrt(t);
    return 0.886226925452758 * (t > 36.0 ? 1.0 : erf(root)) / root;
}

extern "C" __global__ void fock_matrix(const ShellPair* pairs, const int2* functions, const double* D, double* J,
                                       double* K, int n, double cutoff) {
    int ij = blockIdx.y * blockDim.y + threadIdx.y;
    ShellPair bra = pairs[ij];
    int i = functions[ij].x, j = functions[ij].y;
    double coulomb = 0;
    for (int s = 0; s < KETS; s++) {
        int kl = (blockIdx.x * KETS + s) * blockDim.x + threadIdx.x;
        if (kl > ij || bra.bound * pairs[kl].bound < cutoff) continue;
        ShellPair ket = pairs[kl];
        int k = functions[kl].x, l = functions[kl].y;
        double dx = bra.x - ket.x, dy = bra.y - ket.y, dz = bra.z - ket.z;
        double product = bra.exponent * ket.exponent, sum = bra.exponent + ket.exponent;
        double v = 34.986836655249725 * bra.prefactor * ket.prefactor / (product * sqrt(sum));
        v *= boys0(product / sum * (dx * dx + dy * dy + dz * dz));
        if (i == j) v *= 0.5;
        if (k == l) v *= 0.5;
        if (ij == kl) v *= 0.5;
        coulomb += 2 * v * D[k * n + l];
        atomicAdd(&J[k * n + l], 2 * v * D[i * n + j]);
        atomicAdd(&K[i * n + k], v * D[j * n + l]);
        atomicAdd(&K[i * n + l], v * D[j * n + k]);
        atomicAdd(&K[j * n + k], v * D[i * n + l]);
        atomicAdd(&K[j * n + l], v * D[i * n + k]);
    }
#if REDUCE
    for (int step = blockDim.x / 2; step; step /= 2) coulomb += __shfl_xor_sync(~0u, coulomb, step);
    if (threadIdx.x) return;
#endif
    if (coulomb != 0) atomicAdd(&J[i * n + j], coulomb);
}
