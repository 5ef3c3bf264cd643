// Lanes go `ways` different ways, each with WORK multiply-adds and perhaps a LOAD that they wait for.
#include "common.h"

template <int WAY> __device__ float way(float x, const float* __restrict__ in, unsigned at) {
    if (LOAD) x += in[(at + WAY * 1237) * 32 % (1 << 22) + threadIdx.x % 32];
#pragma unroll
    for (int j = 0; j < WORK; j++) x = WAY % 2 ? fmaf(x, x, WAY + j) : fmaf(x, WAY + j, x);
    return WAY & 2 ? __expf(x) : x;
}

extern "C" __global__ void divergent_paths(const float* __restrict__ in, float* out, int ways, int trips, int again) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    float x = t;
#pragma unroll 1
    for (int k = 0; k < trips; k++) {
        unsigned at = mixed(t / 32 * trips + k) >> 8, turn = (k + (t & ways - 1)) % 4;
        if (turn == 0)
            do x = way<0>(x, in, at++); while (at == again);
        else if (turn == 1)
            do x = way<1>(x, in, at++); while (at == again);
        else if (turn == 2)
            do x = way<2>(x, in, at++); while (at == again);
        else
            do x = way<3>(x, in, at++); while (at == again);
    }
    out[t] = x;
}
