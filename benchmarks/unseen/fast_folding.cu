// A pulsar search by the fast folding algorithm: a block cuts a stretch of signal into 32 rows of one base period,
// makes 32 trial folds by shifted sums in shared memory, and keeps each one's best boxcar. LANES threads share a row.
constexpr int ROWS = 32, LONGEST = 160, TEAMS = THREADS / LANES;

extern "C" __global__ void __launch_bounds__(THREADS)
fast_folding(const float* __restrict__ signal, float* __restrict__ best, int shortest) {
    __shared__ float folds[2][ROWS * LONGEST];
    int period = shortest + blockIdx.x, lane = threadIdx.x % LANES, team = threadIdx.x / LANES;
    for (int i = threadIdx.x; i < ROWS * period; i += THREADS) folds[0][i] = signal[blockIdx.y * ROWS * LONGEST + i];
    __syncthreads();
#pragma unroll
    for (int stage = 0; stage < 5; stage++) {
        int half = 1 << stage;
        for (int row = team; row < ROWS; row += TEAMS) {
            int drift = row % (2 * half), shift = (drift + 1) / 2;
            const float* head = folds[stage % 2] + (row - drift + drift / 2) * period;
            const float* tail = head + half * period;
            for (int bin = lane; bin < period; bin += LANES) {
                int later = bin + shift;
                folds[1 - stage % 2][row * period + bin] = head[bin] + tail[later < period ? later : later - period];
            }
        }
        __syncthreads();
    }
    for (int row = team; row < ROWS; row += TEAMS) {
        float top = -1e30f;
        for (int bin = lane; bin < period; bin += LANES) {
            float sum = 0;
#pragma unroll
            for (int w = 1; w <= 8; w++) {
                int at = bin + w - 1;
                sum += folds[1][row * period + (at < period ? at : at - period)];
                if ((w & (w - 1)) == 0) top = fmaxf(top, sum * (1 / sqrtf(w * ROWS)));
            }
        }
        for (int d = LANES / 2; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
        if (lane == 0) best[(blockIdx.y * gridDim.x + blockIdx.x) * ROWS + row] = top;
    }
}
