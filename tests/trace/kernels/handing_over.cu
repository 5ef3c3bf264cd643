// Values that steer, handed over through shared memory.
#include "../../../benchmarks/asynchronous/hopper.h"

// The second warpgroup copies lengths for the first, through a ring of two slots.
__global__ void fill_rows(const int *lengths, float *to, int tiles) {
    unsigned full = shared(pool) + 1024, empty = full + 16;
    if (threadIdx.x == 0) {
        for (int slot = 0; slot < 2; slot++) init(full + 8 * slot, 1), init(empty + 8 * slot, 128);
        publish();
    }
    __syncthreads();
    if (threadIdx.x < 128)
        for (int step = 0; step < tiles; step++) {
            wait(full + step % 2 * 8, step / 2 & 1);
            int length = ((int *)pool)[step % 2 * 128 + threadIdx.x];
            arrive(empty + step % 2 * 8);
            for (int at = 0; at < length; at++) to[at * 128 + threadIdx.x] = 1;
        }
    else if (threadIdx.x == 128)
        for (int step = 0; step < tiles; step++) {
            wait(empty + step % 2 * 8, ~(step / 2) & 1);
            expect(full + step % 2 * 8, 512);
            load_bytes(shared(pool) + step % 2 * 512, lengths + step * 128, 512, full + step % 2 * 8);
        }
}

__global__ void unfilled(float *to) {
    wait(shared(pool) + 1024, 0);
    to[((int *)pool)[threadIdx.x]] = 1;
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
