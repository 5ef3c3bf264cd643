// Turns an image's mean intensities into counts with cuRAND's Poisson numbers, whose method depends on the mean.
#include <curand_kernel.h>

extern "C" __global__ void photon_counts(const float* __restrict__ means, unsigned short* counts) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    curandStatePhilox4_32_10_t state;
    curand_init(7, thread, 0, &state);
    for (int k = 0; k < DRAWS; k++) {
        int at = k * gridDim.x * blockDim.x + thread;
        counts[at] = curand_poisson(&state, means[at]);
    }
}
