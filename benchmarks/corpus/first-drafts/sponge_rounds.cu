// A permutation of 25 words in the manner of Keccak, with its steps in tables or written out, under a bound on registers.
typedef unsigned long long u64;
__constant__ int turns[24], places[24];

__device__ u64 turned(u64 x, int by) { return x << by | x >> (64 - by); }

extern "C" __global__ void __launch_bounds__(256, BLOCKS) sponge_rounds(const u64* in, u64* out, int n) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    u64 s[25], c[5];
    for (int i = 0; i < 25; i++) s[i] = i < 17 ? in[i * n + t] : 0;
#pragma unroll 1
    for (int round = 0; round < 24; round++) {
        for (int i = 0; i < 5; i++) c[i] = s[i] ^ s[i + 5] ^ s[i + 10] ^ s[i + 15] ^ s[i + 20];
        for (int i = 0; i < 25; i++) s[i] ^= c[(i + 4) % 5] ^ turned(c[(i + 1) % 5], 1);
        u64 moving = s[1];
        for (int i = 0; i < 24; i++) {
            int place = UNROLL ? 7 * (i + 1) % 25 : places[i];
            u64 kept = s[place];
            s[place] = turned(moving, UNROLL ? (i + 1) * (i + 2) / 2 % 64 : turns[i]), moving = kept;
        }
        for (int j = 0; j < 25; j += 5) {
            for (int i = 0; i < 5; i++) c[i] = s[j + i];
            for (int i = 0; i < 5; i++) s[j + i] ^= ~c[(i + 1) % 5] & c[(i + 2) % 5];
        }
        s[0] ^= 0x9E3779B97F4A7C15ull * (round + 1);
    }
    for (int i = 0; i < 4; i++) out[i * n + t] = s[i];
}
