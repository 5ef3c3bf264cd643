// Values that steer, handed over through shared memory.
#include "../../../benchmarks/asynchronous/hopper.h"

__global__ void gather(const int *at, const float *from, float *to) {
    unsigned full = shared(pool) + 1024;
    if (threadIdx.x == 0) {
        init(full, 1);
        publish();
        expect(full, 1024);
        load_bytes(shared(pool), at, 1024, full);
    }
    __syncthreads();
    wait(full, 0);
    to[threadIdx.x] = from[((int *)pool)[threadIdx.x]];
}

// The second warpgroup hands tiles to the first.
__global__ void schedule(float *to, int tiles) {
    unsigned full = shared(pool) + 64, empty = full + 32;
    volatile int *slots = (int *)pool;
    if (threadIdx.x == 0)
        for (int slot = 0; slot < 2; slot++) init(full + 8 * slot, 1), init(empty + 8 * slot, 128);
    __syncthreads();
    if (threadIdx.x / 128 == 1) {
        if (threadIdx.x % 128 == 0)
            for (int step = 0; step <= tiles; step++) {
                wait(empty + step % 2 * 8, ~(step / 2) & 1);
                slots[step % 2] = step < tiles ? step : -1;
                arrive(full + step % 2 * 8);
            }
    } else
        for (int step = 0;; step++) {
            wait(full + step % 2 * 8, step / 2 & 1);
            int tile = slots[step % 2];
            arrive(empty + step % 2 * 8);
            if (tile < 0) break;
            to[tile * 128 + threadIdx.x % 128] = 1;
        }
}
