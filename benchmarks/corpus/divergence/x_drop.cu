// Protein search: extends each word hit both ways without gaps, until its score falls `drop` below the best so far.
// The substitution MATRIX is in global (0), constant (1) or shared (2) memory.
__constant__ signed char constant_scores[1024];

struct Segment {
    int start, length, score;
};

extern "C" __global__ void x_drop(const unsigned char* query, const unsigned char* database, const signed char* scores,
                                  const int2* hits, Segment* out, int count, int query_length, int database_length,
                                  int drop) {
#if MATRIX == 2
    __shared__ signed char matrix[1024];
    for (int i = threadIdx.x; i < 1024; i += blockDim.x) matrix[i] = scores[i];
    __syncthreads();
#else
    const signed char* matrix = MATRIX ? constant_scores : scores;
#endif
    for (int h = blockIdx.x * blockDim.x + threadIdx.x; h < count; h += gridDim.x * blockDim.x) {
        int q = hits[h].x, s = hits[h].y;
        int score = 0, best = 0, left = 0, right = 0;
        for (int k = 0; q + k < query_length && s + k < database_length; k++) {
            score += matrix[query[q + k] * 32 + database[s + k]];
            if (score > best) best = score, right = k + 1;
            else if (best - score > drop) break;
        }
        score = best;
        for (int k = 1; k <= q && k <= s; k++) {
            score += matrix[query[q - k] * 32 + database[s - k]];
            if (score > best) best = score, left = k;
            else if (best - score > drop) break;
        }
        out[h] = {s - left, left + right, best};
    }
}
