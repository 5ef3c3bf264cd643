// Lanes part and could meet again before some heavy work. SHAPE is how: either of two tests; a search that breaks before
// the work; one that does the work where it breaks; a test with a way out of the loop; and one with a way out of the kernel.
#include "common.h"

__device__ __forceinline__ float heavy(float x) {
#pragma unroll
    for (int k = 0; k < 200; k++) x = x * x + 0.25f;
    return x;
}

extern "C" __global__ void rejoining(const int* __restrict__ draws, float* out, int percent, int trips) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    auto draw = [&](int k) { return draws[(t + 1031 * k) % 65536]; };
    float x = t;
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        if (SHAPE == 0 && (draw(trip) < percent || draw(trip + 64) < 50)) x = heavy(x);
        if (SHAPE == 1 || SHAPE == 2) {
            int k = 0;
#pragma unroll 1
            for (; k < trips; k++)
                if (draw(8 * trip + k) >= percent) {
                    if (SHAPE == 2) x = heavy(x + k);
                    break;
                }
            if (SHAPE == 1) x = heavy(x + k);
        }
        if (SHAPE >= 3) {
            if (draw(trip) < percent) {
                x += draw(trip + 64);
                if (SHAPE == 3 && draw(trip + 128) == 0) break;
                if (SHAPE == 4 && draw(trip + 128) == 0) return;
            }
            x = heavy(x);
        }
    }
    out[t] = x;
}
