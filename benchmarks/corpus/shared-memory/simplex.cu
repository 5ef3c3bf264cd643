// Many small linear programs by the simplex method: a block pivots a condensed tableau of 32 x 64 in shared memory,
// stored by row or BY_COLUMN, until it is optimal. The first warp chooses the pivots.
constexpr int ROWS = 32, COLUMNS = 64;
#define AT(r, c) tableau[BY_COLUMN ? (c) * (ROWS + PAD) + (r) : (r) * (COLUMNS + PAD) + (c)]

__device__ void least(double& value, int& index) {
    for (int step = 16; step; step /= 2) {
        double v = __shfl_xor_sync(~0u, value, step);
        int i = __shfl_xor_sync(~0u, index, step);
        if (v < value || (v == value && i < index)) value = v, index = i;
    }
}

extern "C" __global__ void simplex(const double* problems, double* values, int* bases) {
    __shared__ double tableau[(ROWS + PAD) * (COLUMNS + PAD)], pivot_row[COLUMNS], pivot_column[ROWS];
    __shared__ int label[COLUMNS + ROWS];
    __shared__ volatile int entering, leaving;
    int t = threadIdx.x;
    for (int i = t; i < ROWS * COLUMNS; i += blockDim.x)
        AT(i / COLUMNS, i % COLUMNS) = problems[blockIdx.x * ROWS * COLUMNS + i];
    for (int i = t; i < COLUMNS + ROWS; i += blockDim.x) label[i] = i;
    __syncthreads();
    for (int iteration = 0; iteration < 100; iteration++) {
        if (t < 32) {
            int c = t < 31 && AT(ROWS - 1, t + 32) < AT(ROWS - 1, t) ? t + 32 : t, r = t;
            double cost = AT(ROWS - 1, c), ratio = 1e300;
            least(cost, c);
            pivot_column[t] = AT(t, c);
            if (t < ROWS - 1 && AT(t, c) > 1e-9) ratio = AT(t, COLUMNS - 1) / AT(t, c);
            least(ratio, r);
            if (t == 0) entering = cost < -1e-9 && ratio < 1e300 ? c : -1, leaving = r;
        }
        __syncthreads();
        int q = entering, p = leaving;
        if (q < 0) break;
        if (t < COLUMNS) pivot_row[t] = (t == q ? 1.0 : AT(p, t)) / pivot_column[p];
        if (t == 0) {
            int old = label[q];
            label[q] = label[COLUMNS + p], label[COLUMNS + p] = old;
        }
        __syncthreads();
        for (int i = t; i < ROWS * COLUMNS; i += blockDim.x) {
            int r = BY_COLUMN ? i % ROWS : i / COLUMNS, c = BY_COLUMN ? i / ROWS : i % COLUMNS;
            AT(r, c) = r == p ? pivot_row[c] : (c == q ? 0.0 : AT(r, c)) - pivot_column[r] * pivot_row[c];
        }
        __syncthreads();
    }
    if (t < ROWS) values[blockIdx.x * ROWS + t] = AT(t, COLUMNS - 1), bases[blockIdx.x * ROWS + t] = label[COLUMNS + t];
}
