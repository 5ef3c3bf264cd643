// Word alignment by IBM's Model 2, the expectation step: LANES threads share a target word out among its sentence's
// source words, and add the shares to a table of counts. With KEEP the weights stay in registers between the passes.
constexpr int LONGEST = 32, EACH = LONGEST / LANES;

extern "C" __global__ void __launch_bounds__(512)
word_alignment(const short* __restrict__ source, const short* __restrict__ target, const int2* __restrict__ lengths,
               const float* __restrict__ table, float* counts, int words, float tension) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, lane = id % LANES, token = id / LANES;
    int sentence = token / LONGEST, j = token % LONGEST, row = target[token] * words;
    int2 length = lengths[sentence];
    int n = j < length.y ? length.x : 0;
    const short* from = source + sentence * LONGEST;
    float place = (j + 0.5f) / length.y, step = 1.0f / length.x, total = 0;
    auto weigh = [&](int i) { return table[row + from[i]] * __expf(-tension * fabsf((i + 0.5f) * step - place)); };
#if KEEP
    float kept[EACH];
#pragma unroll
    for (int k = 0; k < EACH; k++) total += kept[k] = lane + k * LANES < n ? weigh(lane + k * LANES) : 0;
#else
    for (int i = lane; i < n; i += LANES) total += weigh(i);
#endif
    for (int d = LANES / 2; d > 0; d /= 2) total += __shfl_xor_sync(~0u, total, d);
    float scale = 1 / (total + 1e-9f);
#if KEEP
#pragma unroll
    for (int k = 0; k < EACH; k++)
        if (lane + k * LANES < n) atomicAdd(counts + row + from[lane + k * LANES], kept[k] * scale);
#else
    for (int i = lane; i < n; i += LANES) atomicAdd(counts + row + from[i], weigh(i) * scale);
#endif
}
