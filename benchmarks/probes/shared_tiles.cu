// How near each other in the grid blocks have to be for L2 to answer their copies of one tile together.
#include "../asynchronous/hopper.h"

constexpr int STAGES = 4, ROWS = 64, BYTES = ROWS * 128, STEPS = 128;

// `sharing` blocks that are `apart` want the same rows.
__global__ void shared_tiles(MAP map, int sharing, int apart) {
    unsigned stages = shared(pool), full = stages + STAGES * BYTES;
    int row = (blockIdx.x / (sharing * apart) * apart + blockIdx.x % apart) * ROWS;
    auto fetch = [&](int step) {
        expect(full + step % STAGES * 8, BYTES);
        load_box(stages + step % STAGES * BYTES, map, step * 64 % 256, row, full + step % STAGES * 8);
    };
    for (int stage = 0; stage < STAGES; stage++) init(full + 8 * stage, 1);
    publish();
    for (int step = 0; step < STAGES; step++) fetch(step);
#pragma unroll 1
    for (int step = 0; step < STEPS; step++) {
        wait(full + step % STAGES * 8, step / STAGES & 1);
        if (step + STAGES < STEPS) fetch(step + STAGES);
    }
}
