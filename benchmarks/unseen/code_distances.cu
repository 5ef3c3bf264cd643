// A product quantiser's scan of one list: sums, for each vector, its 16 codes' entries in the query's tables.
// The codes are read as bytes or as one WIDE word.
constexpr int PARTS = 16;

extern "C" __global__ void code_distances(const unsigned char* __restrict__ codes, const int* __restrict__ lists,
                                          const float* __restrict__ tables, float* __restrict__ distances, int length) {
    const float* table = tables + blockIdx.x / 8 * PARTS * 256;
    const unsigned char* list = codes + (size_t)lists[blockIdx.x] * length * PARTS;
    for (int v = threadIdx.x; v < length; v += blockDim.x) {
        uint4 word = WIDE ? reinterpret_cast<const uint4*>(list)[v] : uint4{};
        unsigned words[] = {word.x, word.y, word.z, word.w};
        float sum = 0;
#pragma unroll
        for (int part = 0; part < PARTS; part++)
            sum += table[part * 256 + (WIDE ? words[part / 4] >> part % 4 * 8 & 255 : list[v * PARTS + part])];
        distances[(size_t)blockIdx.x * length + v] = sum;
    }
}
