// The latency and the rate of tensor copies, by their size, the depth of their ring, and the blocks that want the same.
#include "../asynchronous/hopper.h"

__global__ void tensor_copies(MAP map, int width, int rows, int sharing, int steps) {
    int bytes = 2 * width * rows;
    unsigned stages = shared(pool), full = stages + STAGES * bytes;
    auto fetch = [&](int step) {
        expect(full + step % STAGES * 8, bytes);
        load_box(stages + step % STAGES * bytes, map, step * width % 512, blockIdx.x / sharing * rows, full + step % STAGES * 8);
    };
    for (int stage = 0; stage < STAGES; stage++) init(full + 8 * stage, 1);
    publish();
    for (int step = 0; step < STAGES; step++) fetch(step);
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        wait(full + step % STAGES * 8, step / STAGES & 1);
        if (step + STAGES < steps) fetch(step + STAGES);
    }
}
