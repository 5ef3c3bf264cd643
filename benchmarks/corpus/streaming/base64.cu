// Base64 encoding. A thread turns 3 * WORDS words into 4 * WORDS, with letters from arithmetic or from a TABLE in shared memory.
struct alignas(4 * WORDS) Chunk { unsigned word[WORDS]; };

__device__ unsigned letter(unsigned v) { return v < 26 ? v + 'A' : v < 52 ? v - 26 + 'a' : v < 62 ? v - 52 + '0' : v == 62 ? '+' : '/'; }

extern "C" __global__ void base64(const Chunk* __restrict__ bytes, uint4* __restrict__ text, int n) {
    __shared__ unsigned char alphabet[64];
    if (TABLE) {
        if (threadIdx.x < 64) alphabet[threadIdx.x] = letter(threadIdx.x);
        __syncthreads();
    }
    auto encode = [&](unsigned triple) {
        unsigned four = 0;
        for (int k = 0; k < 4; k++) {
            unsigned v = triple >> (18 - 6 * k) & 63;
            four |= (TABLE ? alphabet[v] : letter(v)) << 8 * k;
        }
        return four;
    };
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n / (12 * WORDS); i += gridDim.x * blockDim.x) {
        unsigned w[3 * WORDS];
        for (int c = 0; c < 3; c++) {
            Chunk chunk = bytes[3 * i + c];
            for (int k = 0; k < WORDS; k++) w[c * WORDS + k] = chunk.word[k];
        }
#pragma unroll
        for (int k = 0; k < WORDS; k++) {
            unsigned a = w[3 * k], b = w[3 * k + 1], c = w[3 * k + 2];
            text[i * WORDS + k] = make_uint4(encode(__byte_perm(a, 0, 0x0012)), encode(__byte_perm(a, b, 0x0345)),
                                             encode(__byte_perm(b, c, 0x0234)), encode(__byte_perm(c, 0, 0x0123)));
        }
    }
}
