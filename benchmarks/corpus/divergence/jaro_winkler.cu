// Record linkage: Jaro and Winkler's similarity of pairs of names of up to 24 letters. Matches are noted in arrays or
// in MASKS, and the second name is read from global memory or from a STAGE in shared memory.
struct Flags {
#if MASKS
    unsigned bits = 0;
    __device__ bool get(int i) const { return bits >> i & 1; }
    __device__ void set(int i) { bits |= 1u << i; }
#else
    bool seen[24] = {};
    __device__ bool get(int i) const { return seen[i]; }
    __device__ void set(int i) { seen[i] = true; }
#endif
};

extern "C" __global__ void jaro_winkler(const char* text, const unsigned char* lengths, const int2* pairs, float* out) {
    extern __shared__ int staged[];
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    int2 pair = pairs[id];
    const char *a = text + pair.x * 24, *b = text + pair.y * 24;
    int la = lengths[pair.x], lb = lengths[pair.y], reach = max(la, lb) / 2 - 1, matches = 0;
#if STAGE
    for (int w = 0; w < 6; w++) staged[threadIdx.x * 7 + w] = ((const int*)b)[w];
    b = (const char*)&staged[threadIdx.x * 7];
#endif
    Flags in_a, in_b;
    for (int i = 0; i < la; i++)
        for (int j = max(0, i - reach); j < min(lb, i + reach + 1); j++)
            if (!in_b.get(j) && a[i] == b[j]) {
                in_a.set(i), in_b.set(j), matches++;
                break;
            }
    if (matches == 0) {
        out[id] = 0;
        return;
    }
    int swapped = 0, prefix = 0;
    for (int i = 0, j = 0; i < la; i++) {
        if (!in_a.get(i)) continue;
        while (!in_b.get(j)) j++;
        swapped += a[i] != b[j++];
    }
    float m = matches, jaro = (m / la + m / lb + (m - swapped / 2) / m) / 3;
    if (jaro > 0.7f)
        while (prefix < 4 && a[prefix] == b[prefix]) prefix++;
    out[id] = jaro + 0.1f * prefix * (1 - jaro);
}
