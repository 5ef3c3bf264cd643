// A loop round a switch of CASES cases, which `lanes` lanes choose together. With CALLS each case is a function:
// behind a pointer (1), or called by its name (2).
#include "common.h"

#if CALLS
#define INLINING __noinline__
#else
#define INLINING __forceinline__
#endif

template <int CASE> __device__ INLINING float step(float x) {
    for (int j = 0; j < 4; j++) x = CASE % 2 ? fmaf(x, x, CASE + j) : fmaf(x, CASE + j, x);
    return x;
}
#define FOUR(F, n) F(n) F(n + 1) F(n + 2) F(n + 3)
#define ALL(F) FOUR(F, 0) FOUR(F, 4) FOUR(F, 8) FOUR(F, 12)
#define POINTER(n) step<n>,
#define BRANCH(n) case n: if (n < CASES) do x = step<n>(x); while (k == again); break;
#if CALLS == 1
__device__ float (*steps[])(float) = {ALL(POINTER)};
#endif

extern "C" __global__ void jump_tables(float* out, int lanes, int trips, int again) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, state = mixed(t / lanes);
    float x = t;
#pragma unroll 1
    for (int k = 0; k < trips; k++) {
        state = state * 747796405u + 2891336453u;
        unsigned chosen = (state >> 24) % CASES;
#if CALLS == 1
        x = steps[chosen](x);
#else
        switch (chosen) { ALL(BRANCH) }
#endif
    }
    out[t] = x;
}
