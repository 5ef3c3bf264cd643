// Each thread ranks its word among a list of names, by a strcmp of its own, in rows of a fixed width.
__device__ int compare(const char* a, const char* b) {
    while (*a && *a == *b) a++, b++;
    return *a - *b;
}

extern "C" __global__ void name_lookup(const char* words, const char* names, int* ranks, int count, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    ranks[i] = 0;
    for (int j = 0; j < count; j++)
        if (compare(words + i * width, names + j * width) > 0) ranks[i]++;
}
