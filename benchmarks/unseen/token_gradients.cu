// The backward pass of a table of embeddings: LANES threads add a token's gradient to its word's row.
extern "C" __global__ void token_gradients(const int* __restrict__ words, const float* __restrict__ gradients,
                                           float* table, int width, int padding) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, token = t / LANES, word = words[token];
    if (word == padding) return;
    for (int c = t % LANES; c < width; c += LANES) atomicAdd(&table[(size_t)word * width + c], gradients[(size_t)token * width + c]);
}
