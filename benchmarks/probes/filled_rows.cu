// Each thread fills a row of its own, a word at a time, with GAP dependent multiply-adds between its stores.
#include "common.h"

extern "C" __global__ void filled_rows(Word* rows, int words, unsigned factor) {
    unsigned value = blockIdx.x * blockDim.x + threadIdx.x;
    Word* row = rows + (size_t)value * words;
#pragma unroll 1
    for (int k = 0; k < words; k++) {
        for (int j = 0; j < GAP; j++) value = value * factor + k;
        row[k] = Word{value};
    }
}
