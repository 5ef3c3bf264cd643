// A loop of PARTS branches in a row, each of which `percent` of the warps take on each trip.
#include "common.h"

extern "C" __global__ void long_loops(float* out, unsigned percent, int trips, int again) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    float x = t, y = 1;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++)
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            if (mixed((t / 32 * trips + trip) * PARTS + part) / 2 >= percent * 21474837u) continue;
#pragma unroll
            for (int j = 0; j < 32; j++) x = fmaf(x, y, part + j), y = fmaf(y, y, part - j);
            if (part == again) out[0] = __expf(x);
        }
    out[t] = x + y;
}
