// Causal attention with a thread for each query, which keeps its scores in global memory, in a row or in a column.
extern "C" __global__ void scores_in_memory(const float* q, const float* k, const float* v, float* scores, float* out,
                                            int tokens, int depth) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, first = blockIdx.y * tokens;
    auto score = [&](int j) -> float& { return scores[LAYOUT ? (first + j) * tokens + i : (first + i) * tokens + j]; };
    float top = -1e30f, sum = 0;
    for (int j = 0; j <= i; j++) {
        float dot = 0;
        for (int d = 0; d < depth; d++) dot += q[(first + i) * depth + d] * k[(first + j) * depth + d];
        top = fmaxf(top, score(j) = dot / sqrtf(depth));
    }
    for (int j = 0; j <= i; j++) sum += score(j) = expf(score(j) - top);
    for (int d = 0; d < depth; d++) {
        float mixed = 0;
        for (int j = 0; j <= i; j++) mixed += score(j) * v[(first + j) * depth + d];
        out[(first + i) * depth + d] = mixed / sum;
    }
}
