// The ChaCha stream cipher. A thread makes 64 bytes of key stream, and applies them to its own bytes or (EXCHANGE) passes them
// through shared memory, so that its warp reads and writes whole lines.
__device__ void quarter(unsigned& a, unsigned& b, unsigned& c, unsigned& d) {
    a += b, d ^= a, d = __funnelshift_l(d, d, 16);
    c += d, b ^= c, b = __funnelshift_l(b, b, 12);
    a += b, d ^= a, d = __funnelshift_l(d, d, 8);
    c += d, b ^= c, b = __funnelshift_l(b, b, 7);
}

// `start` has the cipher's sixteen words: constants, key, counter and nonce.
extern "C" __global__ void chacha(const unsigned* __restrict__ start, const uint4* __restrict__ plain, uint4* __restrict__ cipher, int blocks) {
    extern __shared__ uint4 passed[];
    int lane = threadIdx.x % 32, warp_first = threadIdx.x - lane;
    for (int block = blockIdx.x * blockDim.x + threadIdx.x; block < blocks; block += gridDim.x * blockDim.x) {
        unsigned x[16];
        for (int i = 0; i < 16; i++) x[i] = start[i];
        x[12] += block;
#pragma unroll
        for (int round = 0; round < ROUNDS; round += 2) {
            for (int i = 0; i < 4; i++) quarter(x[i], x[4 + i], x[8 + i], x[12 + i]);
            for (int i = 0; i < 4; i++) quarter(x[i], x[4 + (i + 1) % 4], x[8 + (i + 2) % 4], x[12 + (i + 3) % 4]);
        }
        for (int i = 0; i < 16; i++) x[i] += start[i];
        x[12] += block;
        auto part = [&](int q) { return make_uint4(x[4 * q], x[4 * q + 1], x[4 * q + 2], x[4 * q + 3]); };
        if (EXCHANGE) {
            for (int q = 0; q < 4; q++) passed[threadIdx.x * 5 + q] = part(q);
            __syncwarp();
        }
#pragma unroll
        for (int q = 0; q < 4; q++) {
            int at = EXCHANGE ? (block - lane) * 4 + 32 * q + lane : block * 4 + q;
            uint4 key = EXCHANGE ? passed[(warp_first + 8 * q + lane / 4) * 5 + lane % 4] : part(q), text = plain[at];
            cipher[at] = make_uint4(text.x ^ key.x, text.y ^ key.y, text.z ^ key.z, text.w ^ key.w);
        }
        if (EXCHANGE) __syncwarp();
    }
}
