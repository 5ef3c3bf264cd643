// The two parity blocks of RAID 6: the plain sum of a stripe's blocks, and their sum by powers of two in GF(256), by Horner's rule.
// A thread takes WORDS words of each of `disks` blocks.
struct alignas(4 * WORDS) Chunk { unsigned word[WORDS]; };
constexpr int STEPS = UNROLL;

__device__ unsigned twice(unsigned x) { return (x << 1 & 0xfefefefeu) ^ (x >> 7 & 0x01010101u) * 0x1d; }

extern "C" __global__ void raid_parity(const Chunk* __restrict__ data, Chunk* __restrict__ parity, int disks, int block_bytes) {
    int chunks = block_bytes / sizeof(Chunk), i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= chunks) return;
    const Chunk* stripe = data + (size_t)blockIdx.y * disks * chunks + i;
    Chunk p = {}, q = {};
#pragma unroll STEPS
    for (int disk = disks - 1; disk >= 0; disk--) {
        Chunk d = stripe[disk * chunks];
        for (int k = 0; k < WORDS; k++) p.word[k] ^= d.word[k], q.word[k] = twice(q.word[k]) ^ d.word[k];
    }
    parity[2 * blockIdx.y * chunks + i] = p;
    parity[(2 * blockIdx.y + 1) * chunks + i] = q;
}
