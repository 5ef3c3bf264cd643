// Prices an option over every path of a tree that does not recombine, by recursion; some branches are cut at random.
__device__ float value(const float* before, unsigned key, int depth, int prune) {
    key = key * 2654435761u + 12345;
    if (depth == 0 || (key >> 8) % 100 < prune) return fmaxf(before[0] - before[KEPT - 1] * 0.9f, 0);
    float history[KEPT];
    for (int k = 1; k < KEPT; k++) history[k] = before[k - 1];
    history[0] = before[0] * 1.05f;
    float up = value(history, key, depth - 1, prune);
    history[0] = before[0] * 0.95f;
    return 0.499f * (up + value(history, ~key, depth - 1, prune));
}

extern "C" __global__ void recursive_paths(const float* spots, float* prices, int depth, int prune) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float history[KEPT];
    for (int k = 0; k < KEPT; k++) history[k] = spots[i];
    prices[i] = value(history, i, depth, prune);
}
