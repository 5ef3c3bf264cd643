// Gives each thread its own subsequence of a cuRAND generator, which for some means skipping ahead by matrices.
#include <curand_kernel.h>

extern "C" __global__ void seed_streams(STATE* states, unsigned long long seed) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x;
    curand_init(seed, thread, 0, states + thread);
}
