// Four lanes walk along each row, TOGETHER words at a time, and read it, or write it, or (MODE 2) update it.
#include "common.h"

extern "C" __global__ void late_pieces(Word* __restrict__ rows, unsigned* out, int words) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    Word* row = rows + (size_t)(t / 4) * words + t % 4;
#pragma unroll 1
    for (int k = 0; k < words; k += 4 * TOGETHER) {
        if (MODE != 1)
            for (int j = 0; j < TOGETHER; j++) sum += row[k + 4 * j].folded();
        if (MODE != 0)
            for (int j = 0; j < TOGETHER; j++) row[k + 4 * j] = Word{sum};
    }
    if (sum == 1) *out = sum;
}
