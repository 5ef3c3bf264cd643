// Quantum Monte Carlo: all orbitals at each walker's place, from 64 neighbouring rows of a tricubic spline's table.
__device__ void basis(float t, float* w) {
    w[0] = (1 - t) * (1 - t) * (1 - t) / 6, w[3] = t * t * t / 6;
    w[1] = (3 * t * t * t - 6 * t * t + 4) / 6, w[2] = 1 - w[0] - w[1] - w[3];
}

extern "C" __global__ void spline_orbitals(const float* __restrict__ table, const float* __restrict__ places,
                                           float* __restrict__ values, int side, int orbitals) {
    constexpr int unroll = UNROLL;
    int cell[3];
    float w[3][4];
    for (int d = 0; d < 3; d++) {
        float at = places[3 * blockIdx.x + d] * (side - 4);
        cell[d] = at, basis(at - cell[d], w[d]);
    }
    __shared__ float plane[16];
    if (threadIdx.x == 0)
        for (int p = 0; p < 16; p++) plane[p] = w[0][p / 4] * w[1][p % 4];
    __syncthreads();
    for (int o = threadIdx.x; o < orbitals; o += blockDim.x) {
        float sum = 0;
#pragma unroll unroll
        for (int p = 0; p < 16; p++) {
            const float* row = table + (size_t)(((cell[0] + p / 4) * side + cell[1] + p % 4) * side + cell[2]) * orbitals + o;
            sum += plane[p] * (w[2][0] * row[0] + w[2][1] * row[orbitals] + w[2][2] * row[2 * orbitals] + w[2][3] * row[3 * orbitals]);
        }
        values[blockIdx.x * orbitals + o] = sum;
    }
}
