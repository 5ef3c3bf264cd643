// Each thread offers a value to a maximum that has long been settled. KIND is how: by an atomic; only if a plain load, or a
// volatile one, shows less; by a loop that compares and swaps; or by one that tests first.
#include "common.h"

extern "C" __global__ void best_so_far(int* best, unsigned words) {
    unsigned draw = mixed(blockIdx.x * blockDim.x + threadIdx.x);
    int value = draw % 1000000, *word = best + __umulhi(draw, words);
    if (KIND == 0 || (KIND == 1 && *word < value) || (KIND == 2 && *(volatile int*)word < value)) atomicMax(word, value);
    if (KIND >= 3)
        for (int seen = *word, assumed = ~seen; seen != assumed && (KIND == 3 || seen < value);) seen = atomicCAS(word, assumed = seen, max(seen, value));
}
