// Each thread fills an array of its own and then updates it, at places that `together` lanes share.
#include "common.h"

extern "C" __global__ void local_arrays(unsigned* out, int trips, int together) {
    unsigned own[WORDS], t = blockIdx.x * blockDim.x + threadIdx.x, group = t / together * trips, sum = 0;
#pragma unroll 4
    for (int k = 0; k < WORDS; k++) own[k] = t + k;
#pragma unroll 1
    for (int k = 0; k < trips; k++) {
        unsigned& word = own[(mixed(group + k) >> 16) % WORDS];
        sum += word;
        if (STORE) word = sum;
    }
    out[t] = sum;
}
