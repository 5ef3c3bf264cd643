// Look-ups at random places in a table of `words`, in CONSTANT or global memory, that `together` lanes share.
#include "common.h"

__constant__ unsigned fixed[16384];

extern "C" __global__ void tables(const unsigned* __restrict__ table, unsigned* out, unsigned words, int together, int trips) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, group = t / together * trips, sum = 0;
#pragma unroll 4
    for (int k = 0; k < trips; k++) sum += (CONSTANT ? fixed : table)[__umulhi(mixed(group + k), words)];
    out[t] = sum;
}
