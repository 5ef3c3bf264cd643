// A matrix product in which all warps multiply, and the first thread keeps a ring of tensor copies full.
#include "hopper.h"

constexpr int BM = 64 * GROUPS, STAGE_BYTES = 128 * (BM + BN);

__global__ void __launch_bounds__(128 * GROUPS) gemm_in_step(MAP a, MAP b, float *c, int n) {
    unsigned stages = shared(pool), full = stages + STAGES * STAGE_BYTES;
    int row = blockIdx.x * BM, column = blockIdx.y * BN, steps = n / 64, group = threadIdx.x / 128;
    auto fetch = [&](int step) {
        unsigned to = stages + step % STAGES * STAGE_BYTES, barrier = full + step % STAGES * 8;
        expect(barrier, STAGE_BYTES);
        load_box(to, a, 64 * step, row, barrier);
        load_box(to + 128 * BM, b, 64 * step, column, barrier);
    };
    if (threadIdx.x == 0) {
        for (int stage = 0; stage < STAGES; stage++) init(full + 8 * stage, 1);
        publish();
        for (int step = 0; step < STAGES; step++) fetch(step);
    }
    __syncthreads();
    float d[BN / 2] = {};
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        unsigned from = stages + step % STAGES * STAGE_BYTES;
        wait(full + step % STAGES * 8, step / STAGES & 1);
        begin_products();
#pragma unroll
        for (int k = 0; k < 128; k += 32) product(d, tile(from + 8192 * group + k), tile(from + 128 * BM + k));
        end_products();
        await_products<0>();
        __syncthreads();
        if (threadIdx.x == 0 && step + STAGES < steps) fetch(step + STAGES);
    }
    store_sums(c + (row + 64 * group) * n + column, n, d);
}
