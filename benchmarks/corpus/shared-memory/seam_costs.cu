// Seam carving: the cheapest path down to every pixel of a strip 1024 wide, row by row between two shared rows, and
// the turn that it took. A block takes a strip, and loads the energies of AHEAD rows at once.
#define WIDTH 1024
#define COLS (WIDTH / THREADS)

extern "C" __global__ void __launch_bounds__(THREADS)
seam_costs(const unsigned char* __restrict__ energy, signed char* __restrict__ turns, int* totals, int height) {
    __shared__ int cost[2][WIDTH + 2];
    int tx = threadIdx.x, base = blockIdx.x * height * WIDTH, src = 0;
    for (int x = tx; x < WIDTH + 2; x += THREADS) cost[0][x] = cost[1][x] = x == 0 || x == WIDTH + 1 ? 1 << 30 : 0;
    __syncthreads();
    for (int y = 0; y < height; y += AHEAD) {
        int e[AHEAD][COLS];
        for (int r = 0; r < AHEAD; r++)
            for (int c = 0; c < COLS; c++) e[r][c] = energy[base + (y + r) * WIDTH + c * THREADS + tx];
#pragma unroll
        for (int r = 0; r < AHEAD; r++) {
#pragma unroll
            for (int c = 0; c < COLS; c++) {
                int x = c * THREADS + tx, left = cost[src][x], up = cost[src][x + 1], right = cost[src][x + 2];
                int least = min(up, min(left, right));
                cost[1 - src][x + 1] = least + e[r][c];
                turns[base + (y + r) * WIDTH + x] = least == up ? 0 : least == left ? -1 : 1;
            }
            src = 1 - src;
            __syncthreads();
        }
    }
    for (int x = tx; x < WIDTH; x += THREADS) totals[blockIdx.x * WIDTH + x] = cost[src][x + 1];
}
