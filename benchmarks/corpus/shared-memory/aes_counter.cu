// AES-128 in counter mode, by one table and rotations. COPIES of the table lie side by side in the banks of shared
// memory. Thread blocks persist, and a thread encrypts BLOCKS counters at once.
__constant__ unsigned keys[44];

struct Nonce {
    unsigned high, low;
};

extern "C" __global__ void __launch_bounds__(1024)
aes_counter(const unsigned* table, const uint4* __restrict__ plain, uint4* __restrict__ cipher, Nonce nonce, int n) {
    __shared__ unsigned te[256][COPIES];
    for (int i = threadIdx.x; i < 256 * COPIES; i += blockDim.x) te[i / COPIES][i % COPIES] = table[i / COPIES];
    __syncthreads();
    auto look = [&](unsigned word, int byte) { return te[word >> 8 * byte & 255][threadIdx.x % COPIES]; };
    auto turn = [](unsigned word, int bits) { return __funnelshift_r(word, word, bits); };
    for (int at = blockIdx.x * blockDim.x * BLOCKS + threadIdx.x; at < n; at += gridDim.x * blockDim.x * BLOCKS) {
        unsigned s[BLOCKS][4];
        for (int b = 0; b < BLOCKS; b++) {
            s[b][0] = nonce.high ^ keys[0], s[b][1] = nonce.low ^ keys[1];
            s[b][2] = keys[2], s[b][3] = (at + b * blockDim.x) ^ keys[3];
        }
#pragma unroll
        for (int round = 1; round <= 10; round++)
#pragma unroll
            for (int b = 0; b < BLOCKS; b++) {
                unsigned t[4];
#pragma unroll
                for (int c = 0; c < 4; c++) {
                    unsigned p = look(s[b][c], 3), q = look(s[b][(c + 1) % 4], 2);
                    unsigned u = look(s[b][(c + 2) % 4], 1), v = look(s[b][(c + 3) % 4], 0);
                    if (round < 10) t[c] = p ^ turn(q, 8) ^ turn(u, 16) ^ turn(v, 24);
                    else t[c] = __byte_perm(__byte_perm(v, u, 0x51), __byte_perm(q, p, 0x51), 0x5410);
                }
                for (int c = 0; c < 4; c++) s[b][c] = t[c] ^ keys[4 * round + c];
            }
        for (int b = 0; b < BLOCKS; b++) {
            uint4 p = plain[at + b * blockDim.x];
            cipher[at + b * blockDim.x] = {p.x ^ s[b][0], p.y ^ s[b][1], p.z ^ s[b][2], p.w ^ s[b][3]};
        }
    }
}
