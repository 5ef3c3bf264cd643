// The triples correction of coupled cluster theory: a block sums three cyclic contractions into a cube of 16 x 16 x 16
// virtual orbitals, by mma.sync on doubles with SHAPE rows, and reduces the cube to an energy.
constexpr int TILES = 32 / WARPS, ROW = 16 + PAD, SLAB = 16 * ROW + PAD;

__device__ __forceinline__ void mma(double (&c)[4], double upper, double lower, double b) {
#if SHAPE == 16
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3]) : "d"(upper), "d"(lower), "d"(b));
#else
    for (int h = 0; h < 2; h++)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(c[2 * h]), "+d"(c[2 * h + 1]) : "d"(h ? lower : upper), "d"(b));
#endif
}

extern "C" __global__ void __launch_bounds__(32 * WARPS)
triples(const int* __restrict__ list, const double* __restrict__ amplitudes, const double* __restrict__ integrals,
        const double* __restrict__ levels, double* __restrict__ energies, int no, int nv) {
    __shared__ double cube[16 * SLAB], partial[WARPS];
    const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, q = threadIdx.x % 4, n = nv / 16, id = blockIdx.x;
    const int origin[3] = {id / n / n * 16, id / n % n * 16, id % n * 16}, stride[3] = {SLAB, ROW, 1};
    const int* occupied = list + 3 * blockIdx.y;
#pragma unroll
    for (int x = 0; x < 3; x++) {
        const int y = (x + 1) % 3, z = (x + 2) % 3;
        const double* t = amplitudes + ((occupied[x] * no + occupied[y]) * nv + origin[x] + g) * nv + q;
        const double* v = integrals + ((occupied[z] * nv + q) * nv + origin[y] + warp * TILES / 2) * nv + origin[z] + g;
        double sum[TILES][4] = {};
#pragma unroll 2
        for (int d = 0; d < nv; d += 4) {
            double upper = t[d], lower = t[8 * nv + d];
#pragma unroll
            for (int j = 0; j < TILES; j++) mma(sum[j], upper, lower, v[(d * nv + j / 2) * nv + j % 2 * 8]);
        }
#pragma unroll
        for (int j = 0; j < TILES; j++)
#pragma unroll
            for (int e = 0; e < 4; e++) {
                double& w = cube[(g + e / 2 * 8) * stride[x] + (warp * TILES + j) / 2 * stride[y] +
                                 (j % 2 * 8 + 2 * q + e % 2) * stride[z]];
                w = x ? w + sum[j][e] : sum[j][e];
            }
        __syncthreads();
    }
    double holes = levels[occupied[0]] + levels[occupied[1]] + levels[occupied[2]], energy = 0;
    for (int i = threadIdx.x; i < 4096; i += 32 * WARPS) {
        int a = i / 256, b = i / 16 % 16, c = i % 16;
        double w = cube[a * SLAB + b * ROW + c];
        double particles = levels[no + origin[0] + a] + levels[no + origin[1] + b] + levels[no + origin[2] + c];
        energy += w * w / (holes - particles);
    }
    for (int step = 16; step; step /= 2) energy += __shfl_down_sync(~0u, energy, step);
    if (threadIdx.x % 32 == 0) partial[warp] = energy;
    __syncthreads();
    if (threadIdx.x) return;
    for (int w = 1; w < WARPS; w++) energy += partial[w];
    energies[blockIdx.y * gridDim.x + id] = energy;
}
