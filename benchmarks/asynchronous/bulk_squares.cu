// The sum of the squares of a vector, which streams through a ring of bulk copies.
#include "hopper.h"

__global__ void bulk_squares(const float *x, float *sums, int steps) {
    unsigned stages = shared(pool), full = stages + STAGES * BYTES;
    auto fetch = [&](int step) {
        const float *from = x + (size_t)(step * gridDim.x + blockIdx.x) * (BYTES / 4);
        expect(full + step % STAGES * 8, BYTES);
        load_bytes(stages + step % STAGES * BYTES, from, BYTES, full + step % STAGES * 8);
    };
    if (threadIdx.x == 0) {
        for (int stage = 0; stage < STAGES; stage++) init(full + 8 * stage, 1);
        publish();
        for (int step = 0; step < STAGES; step++) fetch(step);
    }
    __syncthreads();
    float sum = 0;
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        wait(full + step % STAGES * 8, step / STAGES & 1);
#pragma unroll
        for (int i = 0; i < BYTES / 16; i += 128) {
            float4 v = ((float4 *)(pool + step % STAGES * BYTES))[i + threadIdx.x];
            sum += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
        }
        __syncthreads();
        if (threadIdx.x == 0 && step + STAGES < steps) fetch(step + STAGES);
    }
    sums[blockIdx.x * 128 + threadIdx.x] = sum;
}
