// Local alignment in a band of 16 cells: in plain integers, with Hopper's fused maxima, and each of those on pairs of halves.
__device__ unsigned cell(unsigned diagonal, unsigned score, unsigned up, unsigned left) {
    if (FORM == 0) return max(max(0, (int)(diagonal + score)), max((int)up, (int)left) - 2);
    if (FORM == 1) return __viaddmax_s32_relu(diagonal, score, __vimax3_s32(up, left, 0) - 2);
    if (FORM == 2) return __vmaxs2(__vmaxs2(0, __vaddss2(diagonal, score)), __vsubss2(__vmaxs2(up, left), 0x20002));
    return __viaddmax_s16x2_relu(diagonal, score, __vsub2(__vimax3_s16x2(up, left, 0), 0x20002));
}

extern "C" __global__ void band_scores(const unsigned* matches, unsigned* best, int pairs, int length) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned h[17] = {}, top = 0;
    for (int row = 0; row < length; row++) {
        unsigned bits = matches[row * pairs + t], left = 0;
        for (int k = 0; k < 16; k++) h[k] = left = cell(h[k], (bits >> k & 0x10001) * 3, h[k + 1], left), top |= left;
    }
    best[t] = top;
}
