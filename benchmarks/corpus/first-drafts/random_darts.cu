// Darts at a quarter circle, from a generator of the author's own: xorshift, splitmix, PCG, Lehmer's or xoroshiro.
typedef unsigned long long u64;

__device__ unsigned next(u64& s, u64& t) {
    if (KIND == 0) return s ^= s << 13, s ^= s >> 7, s ^= s << 17, s >> 32;
    if (KIND == 1) {
        u64 z = s += 0x9E3779B97F4A7C15;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9, z = (z ^ z >> 27) * 0x94D049BB133111EB;
        return (z ^ z >> 31) >> 32;
    }
    if (KIND == 2) {
        s = s * 6364136223846793005 + t;
        return __funnelshift_r((s >> 18 ^ s) >> 27, (s >> 18 ^ s) >> 27, s >> 59);
    }
    if (KIND == 3) return (s = s * 48271 % 2147483647) * 2;
    u64 sum = s + t;
    t ^= s, s = (s << 24 | s >> 40) ^ t ^ t << 16, t = t << 37 | t >> 27;
    return sum >> 32;
}

extern "C" __global__ void random_darts(unsigned* hits, int draws) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, inside = 0;
    u64 s = i * 7919ull + 1, t = 2 * i + 1;
    for (int k = 0; k < draws; k++) {
        unsigned x = next(s, t) >> 17, y = next(s, t) >> 17;
        if (x * x + y * y < 1u << 30) inside++;
    }
    hits[i] = inside;
}
