// Additions at random places in a table that L2 holds. Each `group` of lanes shares a place: `depth` of them meet on
// one word, and the words are `stride` apart.
#include "common.h"

extern "C" __global__ void atomic_packets(T* table, int group, int depth, int stride) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll 1
    for (int k = 0; k < 4; k++) {
        unsigned line = mixed(t / group * 4 + k) >> 16;
        atomicAdd(&table[line * 32 + t % group / depth * stride], T(t));
    }
}
