// Phylogenetics: a node's likelihoods of 64 codons from its two children's, by mma.sync on doubles, rescaled by a power
// of two. A warp takes 8 * TILES sites at one rate; the branches' transition matrices may be STAGED in shared memory.
constexpr int STATES = 64, PITCH = STAGED ? STATES + 4 : STATES;

__device__ __forceinline__ void multiply(double2& d, double a, double b) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(d.x), "+d"(d.y)
        : "d"(a), "d"(b));
}

extern "C" __global__ void __launch_bounds__(256)
codon_pruning(const double* __restrict__ left, const double* __restrict__ right, const double* __restrict__ transitions,
              double2* __restrict__ parent, int* __restrict__ scalers, int sites) {
    const double* p = transitions + blockIdx.y * 2 * STATES * STATES;
#if STAGED
    extern __shared__ double staged[];
    for (int i = threadIdx.x; i < 2 * STATES * STATES; i += blockDim.x) staged[i / STATES * PITCH + i % STATES] = p[i];
    __syncthreads();
    p = staged;
#endif
    const int group = threadIdx.x % 32 / 4, part = threadIdx.x % 4;
    const size_t first = (size_t)blockIdx.y * sites + (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 8 * TILES + group;
#pragma unroll 1
    for (size_t site = first; site < first + 8 * TILES; site += 8) {
        double2 l[8] = {}, r[8] = {};
#pragma unroll 4
        for (int k = 0; k < STATES; k += 4) {
            double a = left[site * STATES + k + part], b = right[site * STATES + k + part];
#pragma unroll
            for (int n = 0; n < 8; n++) {
                multiply(l[n], a, p[(8 * n + group) * PITCH + k + part]);
                multiply(r[n], b, p[(STATES + 8 * n + group) * PITCH + k + part]);
            }
        }
        double most = 0;
        for (int n = 0; n < 8; n++) l[n].x *= r[n].x, l[n].y *= r[n].y, most = fmax(most, fmax(l[n].x, l[n].y));
        for (int step = 1; step < 4; step *= 2) most = fmax(most, __shfl_xor_sync(~0u, most, step));
        int exponent;
        frexp(most, &exponent);
        double scale = ldexp(1.0, -exponent);
        for (int n = 0; n < 8; n++) parent[site * 32 + 4 * n + part] = {l[n].x * scale, l[n].y * scale};
        if (part == 0) scalers[site] = exponent;
    }
}
