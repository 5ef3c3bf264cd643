// Prices an Asian option by Monte Carlo. Each thread seeds its own cuRAND generator, and draws normal numbers.
#include <curand_kernel.h>

extern "C" __global__ void asian_option(float* payoffs, int steps, float drift, float volatility) {
    int path = blockIdx.x * blockDim.x + threadIdx.x;
    STATE state;
    curand_init(1234 + path, 0, 0, &state);
    float price = 100, sum = 0;
    for (int step = 0; step < steps; step++) {
        price *= expf(drift + volatility * curand_normal(&state));
        sum += price;
    }
    payoffs[path] = fmaxf(sum / steps - 100, 0);
}
