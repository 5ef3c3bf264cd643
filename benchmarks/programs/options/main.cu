// Prices an Asian option by cuRAND's device functions, on a grid that follows the card, until the price is sure enough.
#include <curand_kernel.h>

#include <cstdio>

__global__ void seed(curandStatePhilox4_32_10_t* states) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    curand_init(5, i, 0, &states[i]);
}

__global__ void simulate(curandStatePhilox4_32_10_t* states, double* sums, int days) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    curandStatePhilox4_32_10_t state = states[i];
    float price = 100, mean = 0;
    for (int day = 0; day < days; day += 4) {
        float4 z = curand_normal4(&state);
        for (float step : {z.x, z.y, z.z, z.w}) mean += (price *= __expf(0.0001f + 0.01f * step)) / days;
    }
    states[i] = state;
    float payoff = fmaxf(mean - 100, 0), square = payoff * payoff;
    for (int d = 16; d; d /= 2) payoff += __shfl_down_sync(~0u, payoff, d), square += __shfl_down_sync(~0u, square, d);
    if (threadIdx.x % 32 == 0) atomicAdd(sums, payoff), atomicAdd(sums + 1, square);
}

int main() {
    cudaDeviceProp card;
    cudaGetDeviceProperties(&card, 0);
    int blocks = 4 * card.multiProcessorCount, paths = 0;
    curandStatePhilox4_32_10_t* states;
    double *sums, total[2], mean, error;
    cudaMalloc(&states, blocks * 256 * sizeof *states), cudaMalloc(&sums, 16), cudaMemset(sums, 0, 16);
    seed<<<blocks, 256>>>(states);
    do {
        simulate<<<blocks, 256>>>(states, sums, 128);
        cudaMemcpy(total, sums, 16, cudaMemcpyDeviceToHost);
        paths += blocks * 256, mean = total[0] / paths, error = sqrt((total[1] / paths - mean * mean) / paths);
    } while (error > 0.0075);
    printf("%d paths: %.2f\n", paths, mean);
}
