// American puts on a binomial tree. A block rolls one option back, level by level, between two shared rows.
extern "C" __global__ void binomial(const float* __restrict__ strike, const float* __restrict__ volatility, float* __restrict__ price, int steps) {
    extern __shared__ float exercise[];
    float *now = exercise + 2 * steps + 1, *next = now + steps + 1;
    float move = volatility[blockIdx.x] * rsqrtf(steps), discount = __expf(-0.03f / steps), k = strike[blockIdx.x];
    float up = (1 - discount * __expf(-move)) / (__expf(move) - __expf(-move)), down = discount - up;
    for (int j = threadIdx.x; j <= 2 * steps; j += blockDim.x) {
        exercise[j] = fmaxf(k - 100 * __expf(move * (j - steps)), 0);
        if (j % 2 == 0) now[j / 2] = exercise[j];
    }
    __syncthreads();
    for (int level = steps - 1; level >= 0; level--) {
        for (int j = threadIdx.x; j <= level; j += blockDim.x) next[j] = fmaxf(up * now[j + 1] + down * now[j], exercise[2 * j + steps - level]);
        float* old = now;
        now = next, next = old;
        __syncthreads();
    }
    if (threadIdx.x == 0) price[blockIdx.x] = now[0];
}
