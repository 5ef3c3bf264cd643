// Every iteration of interest does one volatile store, which the compiler can neither merge nor drop.
#include <cassert>
#define KERNEL extern "C" __global__ void
#define ID ((int)(blockIdx.x * blockDim.x + threadIdx.x))
typedef volatile float* Out;

KERNEL counted(Out out, long long n) { for (long long k = 0; k < n; k++) out[k & 1023] = 0; }
KERNEL downward(Out out, int n) { for (unsigned k = 3 * n; k != 0; k -= 3) out[k / 3 - 1] = 0; }
KERNEL by_pointer(Out out, int n) { for (Out p = out; p < out + n; p++) *p = 0; }
KERNEL two_bounds(Out out, int n) { for (int i = 0, j = 2 * n; i < j && i <= 3 * n; i++, j--) out[i] = 0; }
KERNEL asserted(Out out, int n) { for (int k = 0; k < n; k++) { assert(out[k] < 2); out[k] = 0; } }
KERNEL early_part(Out out, int n) { for (int k = 0; k < 7 * n; k++) if (k < n) out[k] = 0; }
KERNEL periodic(Out out, int n) {
#pragma unroll 1
    for (int k = 0; k < 4 * n; k++) if (k % 4 == 1) out[k / 4] = 0;
}
__device__ __noinline__ void clear(Out out, int n) { for (int k = 0; k < n; k++) out[k] = 0; }
KERNEL calling(Out out, int n) { for (int k = 0; k < n; k++) clear(out, n); }
__device__ __noinline__ int left_of(int k, int n) { return 2 * n - k; }
KERNEL moving_bound(Out out, int n) { for (int k = 0; k < left_of(k, n); k++) out[k] = 0; }
KERNEL square(Out out, int n) { for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) out[j] = 0; }
KERNEL triangle(Out out, int n) { for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) out[j] = 0; }
KERNEL cube(Out out, int n) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) out[k] = 0;
}
KERNEL running_pointer(Out out, int n) {
    for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) *out++ = 0;
    *out = 0;
}
KERNEL ring(Out out, int n) {
    for (int k = 0, stage = 0; k < n; k++) { out[stage] = 0; if (++stage == 3) stage = 0; }
}

KERNEL grid_stride(Out out, int n) { for (int i = ID; i < n; i += gridDim.x * blockDim.x) out[i] = 0; }
KERNEL own_triangle(Out out, int n) { for (int i = ID; i < n; i++) out[i] = 0; }
KERNEL pairs(Out out, int n) { for (int b = ID + 1; b < n; b++) for (int k = 0; k < n; k++) out[k] = 0; }
KERNEL before_me(Out out, int n) { for (int k = 0; k < n; k++) if (k < ID) out[k] = 0; }
KERNEL rows(Out out, const int* start) { for (int e = start[ID]; e < start[ID + 1]; e++) out[e & 1023] = 0; }

KERNEL search(Out out, const int* keys, int n) { for (int k = 0; k < n && keys[k] != ID; k++) out[0] = 0; }
KERNEL chase(Out out, const int* next, int n) { for (int k = 0, at = ID; k < n; k++) out[at = next[at]] = 0; }
KERNEL last_match(Out out, const int* keys, int n) {
    int last = 0;
    for (int k = 0; k < n; k++) if (keys[k] == 0) last = k;
    out[last] = 0;
}
KERNEL collatz(Out out) { for (long long v = ID + 1; v != 1; v = v % 2 ? 3 * v + 1 : v / 2) out[0] = 0; }
KERNEL timed(Out out, int n) { for (long long start = clock64(); clock64() - start < n;) {} out[0] = 0; }
KERNEL tangled(Out out, int n) {
    int k = 0;
    if (ID % 2) goto middle;
    while (k < n) { out[1] = 0; middle: out[0] = 0; k++; }
}

KERNEL endless(Out out) { while (true) out[0] = 0; }
KERNEL overshoots(Out out) { for (volatile unsigned k = 0; k != 7; k += 2) out[0] = 0; }
KERNEL unanswered(volatile int* flag) { while (!flag[0]) {} flag[1] = 1; }

KERNEL antidiagonals(Out out, int n) {
    for (int d = 0; d < 2 * n - 1; d++)
        for (int i = max(0, d - n + 1); i <= min(d, n - 1); i++) out[i] = 0;
}

KERNEL shrinking_squares(Out out, int n) {
    for (int k = 0; k < n; k++)
        for (int i = k; i < n; i++)
            for (int j = k; j < n; j++) out[j] = 0;
}

KERNEL twins(Out out, const int* values, int n) {
    int own = threadIdx.x;
    for (int j = 0; j < n; j++) {
        out[j] = 0;
        if (values[j] == values[own] && j != own) break;
    }
}
