// Reads past L1 at random in a table of 2 ** bits words, `run` lanes side by side or, if `alike`, on one word.
#include "common.h"

extern "C" __global__ void hot_reads(const unsigned* table, unsigned* out, int bits, int run, int alike) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int k = 0; k < 8; k++) sum += __ldcg(table + (mixed(t / run * 8 + k) >> 32 - bits & -run) + !alike * t % run);
    if (sum == 1) *out = 1;
}
