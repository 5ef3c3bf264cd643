// A block reads, or (STORE) writes, a sector from each of `rows` rows that are `pitch` bytes apart, `passes` times.
extern "C" __global__ void aligned_columns(unsigned* data, unsigned* out, unsigned pitch, unsigned rows, int passes, unsigned across) {
    constexpr unsigned lanes = 8;
    unsigned sum = 0;
    unsigned* tile = data + (size_t)(blockIdx.y * rows) * (pitch / 4) + blockIdx.x % across * lanes;
#pragma unroll 1
    for (int pass = 0; pass < passes; pass++)
#pragma unroll 4
        for (unsigned i = threadIdx.x; i < rows * lanes; i += blockDim.x) {
            unsigned* word = tile + (size_t)(i / lanes) * (pitch / 4) + (i + pass) % lanes;
            if (STORE) *word = i;
            else sum += *word;
        }
    if (sum == 1) *out = sum;
}
