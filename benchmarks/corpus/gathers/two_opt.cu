// The travelling salesman: a block finds a tour's best 2-opt move that joins a city to one of its eight nearest.
// Distances come from a MATRIX or from coordinates. Each warp reports its best gain, with the move.
constexpr int UNROLLED = UNROLL;

__device__ int distance(const int* matrix, const float2* xy, int n, int a, int b) {
    if (MATRIX) return matrix[a * n + b];
    float dx = xy[a].x - xy[b].x, dy = xy[a].y - xy[b].y;
    return (int)(sqrtf(dx * dx + dy * dy) + 0.5f);
}

extern "C" __global__ void __launch_bounds__(1024)
two_opt(const unsigned short* tours, const unsigned short* places, const unsigned short* nearest, const int* matrix,
        const float2* xy, long long* moves, int n) {
    const unsigned short *tour = tours + blockIdx.x * n, *place = places + blockIdx.x * n;
    long long best = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) {
        int a = tour[i], b = tour[i + 1 == n ? 0 : i + 1], ab = distance(matrix, xy, n, a, b);
#pragma unroll UNROLLED
        for (int k = 0; k < 8; k++) {
            int c = nearest[k * n + a], gain = ab - distance(matrix, xy, n, a, c);
            if (gain <= 0) continue;
            int j = place[c], d = tour[j + 1 == n ? 0 : j + 1];
            gain += distance(matrix, xy, n, c, d) - distance(matrix, xy, n, b, d);
            best = max(best, gain * (1ll << 32) + (i << 16 | j));
        }
    }
    for (int d = 16; d > 0; d /= 2) best = max(best, __shfl_down_sync(~0u, best, d));
    if (threadIdx.x % 32 == 0) moves[(blockIdx.x * blockDim.x + threadIdx.x) / 32] = best;
}
