// RNA folding by Nussinov's recurrence: a block fills one sequence's table by diagonals, and LANES threads share a
// cell's splits. MIRROR keeps a transposed copy in the lower triangle, so that both operands run along rows.
__device__ int bonds(int a, int b) { return a + b == 3 ? (a == 1 || a == 2 ? 3 : 2) : a + b == 5; }  // A C G U

extern "C" __global__ void rna_fold(const unsigned char* sequences, int* scores, int n) {
    extern __shared__ short best[];
    int pitch = n + 2, lane = threadIdx.x % LANES, group = threadIdx.x / LANES, groups = blockDim.x / LANES;
    unsigned char* bases = (unsigned char*)(best + n * pitch);
    for (int i = threadIdx.x; i < n * pitch; i += blockDim.x) best[i] = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) bases[i] = sequences[blockIdx.x * n + i];
    __syncthreads();
    for (int span = 4; span < n; span++) {
        for (int start = 0; start < n - span; start += groups) {
            int i = start + group, j = i + span, score = 0;
            if (j < n) {
                score = best[(i + 1) * pitch + j - 1] + bonds(bases[i], bases[j]);
                for (int k = i + lane; k < j; k += LANES)
                    score = max(score, best[i * pitch + k] + best[MIRROR ? j * pitch + k + 1 : (k + 1) * pitch + j]);
            }
            for (int step = LANES / 2; step; step /= 2) score = max(score, __shfl_xor_sync(~0u, score, step));
            if (j < n && lane == 0) {
                best[i * pitch + j] = score;
                if (MIRROR) best[j * pitch + i] = score;
            }
        }
        __syncthreads();
    }
    if (threadIdx.x == 0) scores[blockIdx.x] = best[n - 1];
}
