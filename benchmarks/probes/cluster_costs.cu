// What a cluster's barrier takes; the latency and the rate of another block's shared memory; and how many clusters fit.
#include "../asynchronous/hopper.h"

__global__ void cluster_costs(unsigned *out, int trips, int blocks) {
    unsigned *words = (unsigned *)pool, sum = 0;
    for (int i = threadIdx.x; i < 8192; i += blockDim.x) words[i] = 0;
    meet_cluster();
    unsigned next = in_block(shared(words + threadIdx.x), (rank() + 1) % blocks);
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        if (WHAT == 0) meet_cluster();
        if (WHAT == 1) sum += load_remote(next + sum);
        if (WHAT == 2)
#pragma unroll
            for (int i = 0; i < 8; i++) sum += load_remote(next + 4096 * i + trip % 2 * 2048);
        if (WHAT == 3)
#pragma unroll
            for (int i = 0; i < 32; i++) sum = sum * sum + trip;
    }
    meet_cluster();
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
