// Code with no loop in it: PARTS branches in a row, each of which `percent` of the lanes take.
#include "common.h"

extern "C" __global__ void long_splits(float* out, unsigned percent, int lanes, int again) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    float x = t, y = 1;
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        if (mixed(t / lanes * PARTS + part) >= percent * 42949672u) continue;
#pragma unroll
        for (int j = 0; j < WORK; j++) x = fmaf(x, y, part + j), y = fmaf(y, y, part - j);
        if (part == again) out[0] = __expf(x);
    }
    out[t] = x + y;
}
