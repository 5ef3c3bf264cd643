// A generation of Conway's Life on a torus whose side is a power of two, a bit for each cell, by adders that work on
// whole words. A thread slides down ROWS words, and keeps the sums of the rows above.
#if BITS == 64
using word = unsigned long long;
#else
using word = unsigned;
#endif
struct Row { word cells, ones, twos; };

__device__ __forceinline__ word majority(word a, word b, word c) { return (a & b) | (c & (a | b)); }

__device__ __forceinline__ Row across(const word* __restrict__ row, int x, int width) {
    word c = row[x];
    word w = c << 1 | row[(x - 1) & (width - 1)] >> (BITS - 1), e = c >> 1 | row[(x + 1) & (width - 1)] << (BITS - 1);
    return {c, w ^ c ^ e, majority(w, c, e)};
}

extern "C" __global__ void bit_life(const word* __restrict__ now, word* __restrict__ next, int width, int height) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    Row up = across(now + ((top - 1) & (height - 1)) * width, x, width), mid = across(now + top * width, x, width);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const Row down = across(now + ((top + r + 1) & (height - 1)) * width, x, width);
        const word ones = up.ones ^ mid.ones ^ down.ones, carry = majority(up.ones, mid.ones, down.ones);
        const word pairs = up.twos ^ mid.twos ^ down.twos, twos = pairs ^ carry;
        const word fours = majority(up.twos, mid.twos, down.twos) ^ (pairs & carry);
        next[(top + r) * width + x] = (ones & twos & ~fours) | (mid.cells & ~ones & ~twos & fours);
        up = mid, mid = down;
    }
}
