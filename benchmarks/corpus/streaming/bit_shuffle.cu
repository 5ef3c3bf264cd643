// The bitshuffle filter before compression: chunks of 8192 shorts become 16 planes of bits. The METHOD is by ballots
// (0), or by 8 x 8 transposes in a register, whose bytes are stored at once (1) or through shared memory (2).
constexpr int CHUNK = 8192, PLANE = CHUNK / 8;

__device__ __forceinline__ unsigned long long transpose(unsigned low, unsigned high) {
    unsigned long long x = (unsigned long long)high << 32 | low, t;
    t = (x ^ x >> 7) & 0x00AA00AA00AA00AA, x ^= t ^ t << 7;
    t = (x ^ x >> 14) & 0x0000CCCC0000CCCC, x ^= t ^ t << 14;
    t = (x ^ x >> 28) & 0x00000000F0F0F0F0, x ^= t ^ t << 28;
    return x;
}

extern "C" __global__ void bit_shuffle(const unsigned short* __restrict__ in, unsigned char* __restrict__ out,
                                       int each) {
    __shared__ uint4 staged[METHOD == 2 ? PLANE : 1];
    in += (size_t)blockIdx.x * each * CHUNK, out += (size_t)blockIdx.x * each * CHUNK * 2;
    for (int chunk = 0; chunk < each; chunk++, in += CHUNK, out += 2 * CHUNK) {
        if (METHOD == 0) {
            int lane = threadIdx.x % 32;
            for (int word = threadIdx.x; word < CHUNK / 32; word += THREADS) {
                unsigned planes[16] = {};
#pragma unroll 4
                for (int k = 0; k < 32; k++) {
                    unsigned value = in[(word - lane + k) * 32 + lane];
#pragma unroll
                    for (int b = 0; b < 16; b++) {
                        unsigned bits = __ballot_sync(~0u, value >> b & 1);
                        if (lane == k) planes[b] = bits;
                    }
                }
                for (int b = 0; b < 16; b++) ((unsigned*)(out + b * PLANE))[word] = planes[b];
            }
            continue;
        }
        unsigned char* to = METHOD == 2 ? (unsigned char*)staged : out;
        for (int i = threadIdx.x; i < PLANE; i += THREADS) {
            uint4 v = ((const uint4*)in)[i];
            auto low = transpose(__byte_perm(v.x, v.y, 0x6420), __byte_perm(v.z, v.w, 0x6420));
            auto high = transpose(__byte_perm(v.x, v.y, 0x7531), __byte_perm(v.z, v.w, 0x7531));
            for (int b = 0; b < 8; b++) to[b * PLANE + i] = low >> 8 * b, to[(b + 8) * PLANE + i] = high >> 8 * b;
        }
        if (METHOD == 2) {
            __syncthreads();
            for (int i = threadIdx.x; i < PLANE; i += THREADS) ((uint4*)out)[i] = staged[i];
            __syncthreads();
        }
    }
}
