// Homomorphic encryption: the inner product of a ciphertext's digits with both halves of a switching key, modulo a
// prime for each limb, in Montgomery's form. With LAZY the products add up in 128 bits and are reduced once.
using u64 = unsigned long long;
using u128 = unsigned __int128;
struct alignas(8 * WORDS) Pack { u64 v[WORDS]; };

__device__ __forceinline__ u64 reduce(u128 x, u64 q, u64 inverse) {
    u64 high = x >> 64, taken = __umul64hi((u64)x * inverse, q);
    return high < taken ? high - taken + q : high - taken;
}

extern "C" __global__ void key_switch(const Pack* __restrict__ parts, const Pack* __restrict__ keys,
                                      const u64* __restrict__ primes, const u64* __restrict__ inverses,
                                      Pack* __restrict__ out, int digits) {
    const size_t stride = (size_t)gridDim.y * gridDim.x * blockDim.x;
    const size_t at = ((size_t)blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
    const u64 q = primes[blockIdx.y], inverse = inverses[blockIdx.y];
    u128 wide[2][WORDS] = {};
    Pack sum[2] = {};
    for (int d = 0; d < digits; d++) {
        const Pack part = parts[d * stride + at];
#pragma unroll
        for (int h = 0; h < 2; h++) {
            const Pack key = keys[(2 * d + h) * stride + at];
            for (int w = 0; w < WORDS; w++) {
                const u128 product = (u128)part.v[w] * key.v[w];
                if (LAZY) {
                    wide[h][w] += product;
                } else {
                    const u64 s = sum[h].v[w] + reduce(product, q, inverse);
                    sum[h].v[w] = s >= q ? s - q : s;
                }
            }
        }
    }
#pragma unroll
    for (int h = 0; h < 2; h++) {
        if (LAZY)
            for (int w = 0; w < WORDS; w++) sum[h].v[w] = reduce(wide[h][w], q, inverse);
        out[h * stride + at] = sum[h];
    }
}
