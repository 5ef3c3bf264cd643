// One stage of a number-theoretic transform. REDUCTION is by a 128-bit remainder, Montgomery's method or a quotient in doubles.
typedef unsigned long long u64;

__device__ u64 times(u64 a, u64 b, u64 q, u64 inverse) {
    if (REDUCTION == 0) return (unsigned __int128)a * b % q;
    if (REDUCTION == 1) {
        u64 r = __umul64hi(a, b) - __umul64hi(a * b * inverse, q) + q;
        return r >= q ? r - q : r;
    }
    long long r = a * b - (u64)((double)a * b / q) * q;
    return (r % (long long)q + q) % q;
}

extern "C" __global__ void prime_butterflies(u64* x, const u64* roots, int span, u64 q, u64 inverse) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, j = t % span, i = t / span * 2 * span + j;
    u64 u = x[i], v = times(x[i + span], roots[j], q, inverse);
    x[i] = u + v >= q ? u + v - q : u + v;
    x[i + span] = u >= v ? u - v : u + q - v;
}
