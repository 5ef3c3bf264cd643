// Reactor physics: a material's five macroscopic cross sections at a particle's energy. For each nuclide, one of
// LANES threads bisects its grid within the bounds of one of BINS hash bins, and interpolates.
typedef struct { double energy, xs[5]; } GridPoint;

extern "C" __global__ void cross_sections(const double* energies, const int* materials, const int* num_nuclides,
                                          const int* nuclides, const double* densities, const GridPoint* grids,
                                          const int* bounds, double* macro, int points) {
    int tid = blockIdx.x * blockDim.x + threadIdx.x, p = tid / LANES, mat = materials[p];
    double e = energies[p], total[5] = {0};
    int bin = (int)(e * BINS);
    for (int j = tid % LANES; j < num_nuclides[mat]; j += LANES) {
        int nuclide = nuclides[mat * 34 + j], lo = 0, hi = points - 1;
        const GridPoint* grid = grids + (long)nuclide * points;
        if (BINS > 1) {
            lo = max(bounds[bin * 68 + nuclide] - 1, 0);
            hi = min(bounds[(bin + 1) * 68 + nuclide] + 1, points - 1);
        }
        while (hi - lo > 1) {
            int mid = (lo + hi) / 2;
            if (grid[mid].energy > e) hi = mid;
            else lo = mid;
        }
        double f = (e - grid[lo].energy) / (grid[hi].energy - grid[lo].energy), density = densities[mat * 34 + j];
        for (int k = 0; k < 5; k++) total[k] += density * (grid[lo].xs[k] + f * (grid[hi].xs[k] - grid[lo].xs[k]));
    }
    for (int k = 0; k < 5; k++) {
        for (int d = LANES / 2; d > 0; d /= 2) total[k] += __shfl_xor_sync(~0u, total[k], d);
        if (tid % LANES == 0) macro[p * 5 + k] = total[k];
    }
}
