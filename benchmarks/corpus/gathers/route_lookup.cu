// A router's longest prefix match in a trie that takes ROOT bits of an address and then eight at a time. An entry is a next hop
// or, if negative, the complement of a node. A thread follows PACKETS addresses side by side.
extern "C" __global__ void route_lookup(const unsigned* __restrict__ addresses, const int* __restrict__ root,
                                        const int* __restrict__ middle, const unsigned short* __restrict__ leaves,
                                        const uint2* __restrict__ neighbours, uint2* __restrict__ out) {
    int first = blockIdx.x * blockDim.x * PACKETS + threadIdx.x, entry[PACKETS];
    unsigned address[PACKETS];
    for (int p = 0; p < PACKETS; p++) address[p] = addresses[first + p * blockDim.x];
    for (int p = 0; p < PACKETS; p++) entry[p] = root[address[p] >> (32 - ROOT)];
    if (ROOT == 16)
        for (int p = 0; p < PACKETS; p++)
            if (entry[p] < 0) entry[p] = middle[~entry[p] * 256 + (address[p] >> 8 & 255)];
    for (int p = 0; p < PACKETS; p++)
        if (entry[p] < 0) entry[p] = leaves[~entry[p] * 256 + (address[p] & 255)];
    for (int p = 0; p < PACKETS; p++) out[first + p * blockDim.x] = neighbours[entry[p]];
}
