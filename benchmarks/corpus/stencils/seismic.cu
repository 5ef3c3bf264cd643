// A step of the acoustic wave equation, of order 2 R, inside a halo of 32 cells. A thread marches in z with its column in registers.
__constant__ float weights[R + 1];

extern "C" __global__ void seismic(const float* __restrict__ now, const float* __restrict__ before,
                                   const float* __restrict__ speed, float* __restrict__ next, int p, int slab) {
    int x = blockIdx.x * blockDim.x + threadIdx.x + 32, y = blockIdx.y * blockDim.y + threadIdx.y + 32;
    int i = ((blockIdx.z * slab + 32) * p + y) * p + x;
    float column[2 * R + 1];
    for (int k = 0; k < 2 * R; k++) column[k + 1] = now[i + (k - R) * p * p];
    for (int z = 0; z < slab; z++, i += p * p) {
        for (int k = 0; k < 2 * R; k++) column[k] = column[k + 1];
        column[2 * R] = now[i + R * p * p];
        float sum = weights[0] * column[R];
        for (int k = 1; k <= R; k++) sum += weights[k] * (column[R - k] + column[R + k] + now[i - k] + now[i + k] + now[i - k * p] + now[i + k * p]);
        next[i] = 2 * column[R] - before[i] + speed[i] * sum;
    }
}
