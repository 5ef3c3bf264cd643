// Each warp's stores go to `lines` lines, a word every `stride` words. After each come LOADS loads that hit in L1.
extern "C" __global__ void store_lines(const float* in, float* out, int lines, int stride) {
    int lanes = 32 / lines, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    out += blockIdx.x * 32768 + lane / lanes * 32 + lane % lanes * stride;
    float sum = 0;
#pragma unroll 4
    for (int k = 0; k < 256; k++) {
        out[(k * 32 + warp) * lines % 1024 * 32] = k;
        for (int j = 0; j < LOADS; j++) sum += in[threadIdx.x + 32 * (j + k % 8)];
    }
    if (sum < 0) *out = sum;
}
