// A matrix product with a producer and consumers. A block takes one tile, or many if the grid is small.
#include "hopper.h"

constexpr int BM = 64 * GROUPS, STAGE_BYTES = 128 * (BM + BN);

__global__ void __launch_bounds__(128 * (GROUPS + 1), 1) gemm_roles(MAP a, MAP b, float *c, int n, int k) {
    unsigned stages = shared(pool), full = stages + STAGES * STAGE_BYTES, empty = full + 8 * STAGES;
    int group = threadIdx.x / 128 - 1, down = n / BM, tiles = down * (n / BN), step = 0;
    if (threadIdx.x == 0) {
        for (int stage = 0; stage < STAGES; stage++) init(full + 8 * stage, 1), init(empty + 8 * stage, GROUPS);
        publish();
    }
    __syncthreads();
    if (group < 0) {
        if (GROUPS == 2 && BN == 256) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (threadIdx.x == 0)
            for (int at = blockIdx.x; at < tiles; at += gridDim.x)
#pragma unroll 1
                for (int inner = 0; inner < k; inner += 64, step++) {
                    unsigned to = stages + step % STAGES * STAGE_BYTES, barrier = full + step % STAGES * 8;
                    wait(empty + step % STAGES * 8, ~(step / STAGES) & 1);
                    expect(barrier, STAGE_BYTES);
                    load_box(to, a, inner, at % down * BM, barrier);
                    load_box(to + 128 * BM, b, inner, at / down * BN, barrier);
                }
    } else {
        if (GROUPS == 2 && BN == 256) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        auto release = [&](int used) {
            if (threadIdx.x % 128 == 0) arrive(empty + used % STAGES * 8);
        };
        for (int at = blockIdx.x; at < tiles; at += gridDim.x) {
            float d[BN / 2] = {};
#pragma unroll 1
            for (int inner = 0; inner < k; inner += 64, step++) {
                unsigned from = stages + step % STAGES * STAGE_BYTES;
                wait(full + step % STAGES * 8, step / STAGES & 1);
                begin_products();
#pragma unroll
                for (int i = 0; i < 128; i += 32) product(d, tile(from + 8192 * group + i), tile(from + 128 * BM + i));
                end_products();
                await_products<1>();
                if (inner) release(step - 1);
            }
            await_products<0>();
            release(step - 1);
            store_sums(c + (at % down * BM + 64 * group) * n + at / down * BN, n, d);
        }
    }
}
