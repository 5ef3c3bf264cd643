// The likeliest tags of a sentence under a conditional random field of 64 tags. A block decodes a sentence at a time, and LANES
// threads share a tag's predecessors. Transition scores stay in shared memory or in REGISTERS.
constexpr int TAGS = 64, LONGEST = 256, EACH = TAGS / LANES;

extern "C" __global__ void viterbi(const float* __restrict__ emissions, const float* __restrict__ transitions,
                                   const int* __restrict__ lengths, unsigned char* __restrict__ paths, int sentences) {
    __shared__ float score[2][TAGS];
    __shared__ unsigned char came_from[LONGEST][TAGS];
    int tag = threadIdx.x / LANES, lane = threadIdx.x % LANES;
#if REGISTERS
    float own[EACH];
#pragma unroll
    for (int k = 0; k < EACH; k++) own[k] = transitions[(k * LANES + lane) * TAGS + tag];
#define MOVE(k) own[k]
#else
    __shared__ float table[TAGS][TAGS + 32 / LANES % 32];
    for (int i = threadIdx.x; i < TAGS * TAGS; i += TAGS * LANES) table[i / TAGS][i % TAGS] = transitions[i];
#define MOVE(k) table[(k) * LANES + lane][tag]
#endif
    for (int s = blockIdx.x; s < sentences; s += gridDim.x) {
        const float* words = emissions + s * LONGEST * TAGS;
        int length = lengths[s];
        if (lane == 0) score[0][tag] = words[tag];
        __syncthreads();
        for (int t = 1; t < length; t++) {
            float seen = words[t * TAGS + tag], best = -1e30f;
            int from = 0;
#pragma unroll
            for (int k = 0; k < EACH; k++) {
                float offer = score[(t - 1) & 1][k * LANES + lane] + MOVE(k);
                if (offer > best) best = offer, from = k * LANES + lane;
            }
            for (int gap = LANES / 2; gap > 0; gap /= 2) {
                float offer = __shfl_xor_sync(0xffffffffu, best, gap);
                int other = __shfl_xor_sync(0xffffffffu, from, gap);
                if (offer > best) best = offer, from = other;
            }
            if (lane == 0) score[t & 1][tag] = best + seen, came_from[t][tag] = from;
            __syncthreads();
        }
        if (threadIdx.x == 0) {
            const float* last = score[(length - 1) & 1];
            int at = 0;
            for (int k = 1; k < TAGS; k++)
                if (last[k] > last[at]) at = k;
            for (int t = length - 1; t > 0; t--) paths[s * LONGEST + t] = at, at = came_from[t][at];
            paths[s * LONGEST] = at;
        }
        __syncthreads();
    }
}
