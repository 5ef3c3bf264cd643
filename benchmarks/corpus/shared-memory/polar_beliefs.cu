// Decodes polar codes of 512 bits by min-sum belief propagation. A block keeps a word's leftward and rightward
// messages in shared memory, as floats or HALVES. The graph has butterflies, or is SHUFFLED alike at every stage.
#include <cuda_fp16.h>

#if HALVES
typedef __half message;
#else
typedef float message;
#endif
constexpr int STAGES = 9, BITS = 1 << STAGES;

__device__ float box(float a, float b) { return 0.9375f * copysignf(fminf(fabsf(a), fabsf(b)), a * b); }

template <bool leftward> __device__ void stage(message (*left)[BITS], message (*right)[BITS], int s) {
    for (int j = threadIdx.x; j < BITS / 2; j += blockDim.x) {
        int a = SHUFFLED ? j : (j >> s << (s + 1)) + (j & ((1 << s) - 1)), b = a + (SHUFFLED ? BITS / 2 : 1 << s);
        int c = SHUFFLED ? 2 * j : a, d = SHUFFLED ? 2 * j + 1 : b;
        float ra = right[s][a], rb = right[s][b], lc = left[s + 1][c], ld = left[s + 1][d];
        if (leftward) left[s][a] = box(lc, ld + rb), left[s][b] = box(ra, lc) + ld;
        else right[s + 1][c] = box(ra, ld + rb), right[s + 1][d] = box(ra, lc) + rb;
    }
    __syncthreads();
}

extern "C" __global__ void polar_beliefs(const float* llr, const unsigned char* frozen, unsigned* bits, int rounds) {
    __shared__ message left[STAGES + 1][BITS], right[STAGES][BITS];
    for (int i = threadIdx.x; i < BITS; i += blockDim.x) {
        left[STAGES][i] = llr[blockIdx.x * BITS + i];
        right[0][i] = frozen[i] ? 100.0f : 0.0f;
        for (int s = 1; s < STAGES; s++) left[s][i] = 0.0f;
    }
    __syncthreads();
    for (int round = 0; round < rounds; round++) {
        for (int s = 0; s < STAGES - 1; s++) stage<false>(left, right, s);
        for (int s = STAGES - 1; s >= 0; s--) stage<true>(left, right, s);
    }
    for (int i = threadIdx.x; i < BITS; i += blockDim.x) {
        unsigned word = __ballot_sync(~0u, (float)left[0][i] + (float)right[0][i] < 0);
        if (i % 32 == 0) bits[(blockIdx.x * BITS + i) / 32] = word;
    }
}
