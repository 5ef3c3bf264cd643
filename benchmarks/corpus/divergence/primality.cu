// Tests odd numbers below 2 ** 31: division by the first TRIALS odd primes, then Miller and Rabin's test to the bases 2, 7 and 61.
// Products are reduced by division or by MONTGOMERY's method.
struct Ring {
    unsigned n, inverse;
    __device__ explicit Ring(unsigned modulus) : n(modulus), inverse(modulus) {
        for (int i = 0; i < 4; i++) inverse *= 2 - n * inverse;
    }
    __device__ unsigned enter(unsigned a) const { return MONTGOMERY ? ((unsigned long long)a << 32) % n : a; }
    __device__ unsigned times(unsigned a, unsigned b) const {
        if (!MONTGOMERY) return (unsigned long long)a * b % n;
        unsigned high = __umulhi(a, b), taken = __umulhi(a * b * inverse, n);
        return high < taken ? high - taken + n : high - taken;
    }
};

__device__ bool is_prime(unsigned n) {
    constexpr unsigned SMALL[] = {3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97};
#pragma unroll
    for (int i = 0; i < TRIALS; i++)
        if (n % SMALL[i] == 0) return false;
    Ring ring(n);
    int twos = __ffs(n - 1) - 1;
    unsigned one = ring.enter(1), minus_one = n - one;
    for (int round = 0; round < 3; round++) {
        unsigned base = ring.enter(round == 0 ? 2 : round == 1 ? 7 : 61), x = one;
        for (unsigned power = (n - 1) >> twos; power; power >>= 1) {
            if (power & 1) x = ring.times(x, base);
            base = ring.times(base, base);
        }
        if (x == one) continue;
        for (int i = 1; i < twos && x != minus_one; i++) x = ring.times(x, x);
        if (x != minus_one) return false;
    }
    return true;
}

extern "C" __global__ void primality(const unsigned* __restrict__ candidates, unsigned char* __restrict__ prime, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) prime[i] = is_prime(candidates[i]);
}
