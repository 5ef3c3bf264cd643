// Ordered statistics decoding of a quantum code: Gauss-Jordan elimination over GF(2) of 128 checks on faults sorted by
// likelihood, with the syndrome as the last column. LANES threads share a row, and SKIP the words that are done.
constexpr int CHECKS = 128, WORDS = 16, FAULTS = 32 * WORDS - 1, THREADS = CHECKS * LANES;

extern "C" __global__ void __launch_bounds__(THREADS) binary_elimination(const unsigned* systems, short* faults) {
    __shared__ unsigned matrix[CHECKS][WORDS + PAD];
    __shared__ int pivots[FAULTS];
    int tid = threadIdx.x, row = tid / LANES, lane = tid % LANES, own = -1;
    for (int i = tid; i < CHECKS * WORDS; i += THREADS)
        matrix[i / WORDS][i % WORDS] = systems[blockIdx.x * CHECKS * WORDS + i];
    for (int i = tid; i < FAULTS; i += THREADS) pivots[i] = CHECKS;
    __syncthreads();
    for (int column = 0, rank = 0; column < FAULTS && rank < CHECKS; column++) {
        bool set = matrix[row][column / 32] >> column % 32 & 1;
        unsigned candidates = __ballot_sync(~0u, set && own < 0);
        if (tid % 32 == 0 && candidates) atomicMin(pivots + column, (tid + __ffs(candidates) - 1) / LANES);
        __syncthreads();
        int pivot = pivots[column];
        if (pivot == CHECKS) continue;
        if (row == pivot) {
            own = column;
        } else if (set) {
            for (int w = (SKIP ? column / 32 : 0) + lane; w < WORDS; w += LANES) matrix[row][w] ^= matrix[pivot][w];
        }
        rank++;
        __syncthreads();
    }
    if (lane == 0) faults[blockIdx.x * CHECKS + row] = matrix[row][WORDS - 1] >> 31 ? own : -1;
}
