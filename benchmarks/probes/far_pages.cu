// Reads at random in `pages` pages of 2 MiB, within the first `kib` of each, `lanes` side by side. With CHAINED each waits for the last.
#include "common.h"

extern "C" __global__ void far_pages(const unsigned* __restrict__ data, unsigned* out, unsigned pages, unsigned kib, int lanes) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
#pragma unroll 4
    for (int k = 0; k < 16; k++) {
        unsigned draw = mixed(t / lanes * 16 + k + CHAINED * sum), page = __umulhi(draw, pages);
        sum += __ldcg(data + ((size_t)page << 19) + (__umulhi(mixed(draw), kib << 8) & -lanes) + t % lanes);
    }
    if (sum == 1) *out = sum;
}
