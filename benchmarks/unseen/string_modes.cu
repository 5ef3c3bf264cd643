// A plucked string for each block, stepped many times in shared memory, with a sample of its sound from each step.
constexpr int POINTS = 1024;

extern "C" __global__ void string_modes(const float* __restrict__ shapes, float* __restrict__ sound, int steps) {
    __shared__ float height[2][POINTS + 2];
    for (int p = threadIdx.x; p < POINTS + 2; p += THREADS) height[0][p] = height[1][p] = shapes[blockIdx.x * (POINTS + 2) + p];
    __syncthreads();
    for (int step = 0; step < steps; step++) {
        float *now = height[step & 1], *other = height[~step & 1];
        for (int k = 0; k < POINTS / THREADS; k++) {
            int p = 1 + threadIdx.x + k * THREADS;
            other[p] = 0.9995f * (2 * now[p] - other[p] + 0.9f * (now[p - 1] - 2 * now[p] + now[p + 1]));
        }
        if (threadIdx.x == 0) sound[blockIdx.x * steps + step] = now[100];
        __syncthreads();
    }
}
