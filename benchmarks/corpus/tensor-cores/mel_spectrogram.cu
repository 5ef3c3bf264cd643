// A speech model's log-mel features by wmma: overlapping frames times a windowed Fourier basis, the power of each bin,
// and that times 80 mel filters. A block takes 16 * TILES frames, whose samples it may STAGE in shared memory.
#include <mma.h>
using namespace nvcuda::wmma;

constexpr int HOP = 160, WINDOW = 400, BINS = 208, MELS = 80, FRAMES = 16 * TILES, PITCH = BINS + 8;

extern "C" __global__ void __launch_bounds__(224)
mel_spectrogram(const half* audio, const half* basis, const half* filters, float* features) {
    __shared__ __align__(32) half power[FRAMES * PITCH];
    int warp = threadIdx.x / 32, warps = blockDim.x / 32;
    const half* samples = audio + (size_t)blockIdx.x * FRAMES * HOP;
#if STAGE
    __shared__ __align__(32) half staged[(FRAMES - 1) * HOP + WINDOW];
    for (int i = threadIdx.x; i < sizeof staged / 16; i += blockDim.x) ((int4*)staged)[i] = ((const int4*)samples)[i];
    samples = staged;
    __syncthreads();
#endif
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, row_major> b, c;
    for (int bin = 16 * warp; bin < BINS; bin += 16 * warps) {
        fragment<accumulator, 16, 16, 16, float> re[TILES], im[TILES];
        for (int t = 0; t < TILES; t++) fill_fragment(re[t], 0), fill_fragment(im[t], 0);
#pragma unroll 5
        for (int k = 0; k < WINDOW; k += 16) {
            load_matrix_sync(b, basis + k * 2 * BINS + bin, 2 * BINS);
            load_matrix_sync(c, basis + k * 2 * BINS + BINS + bin, 2 * BINS);
#pragma unroll
            for (int t = 0; t < TILES; t++) {
                load_matrix_sync(a, samples + 16 * t * HOP + k, HOP);
                mma_sync(re[t], a, b, re[t]), mma_sync(im[t], a, c, im[t]);
            }
        }
#pragma unroll
        for (int t = 0; t < TILES; t++) {
            fragment<accumulator, 16, 16, 16, half> p;
            for (int e = 0; e < p.num_elements; e++)
                p.x[e] = __float2half((re[t].x[e] * re[t].x[e] + im[t].x[e] * im[t].x[e]) * (1.0f / WINDOW));
            store_matrix_sync(power + 16 * t * PITCH + bin, p, PITCH, mem_row_major);
        }
    }
    __syncthreads();
    for (int job = warp; job < TILES * MELS / 16; job += warps) {
        int t = job % TILES, mel = job / TILES * 16;
        fragment<accumulator, 16, 16, 16, float> sum;
        fill_fragment(sum, 0);
        for (int k = 0; k < BINS; k += 16) {
            load_matrix_sync(a, power + 16 * t * PITCH + k, PITCH);
            load_matrix_sync(b, filters + k * MELS + mel, MELS);
            mma_sync(sum, a, b, sum);
        }
        for (int e = 0; e < sum.num_elements; e++) sum.x[e] = __log10f(fmaxf(sum.x[e], 1e-10f));
        store_matrix_sync(features + ((size_t)blockIdx.x * FRAMES + 16 * t) * MELS + mel, sum, MELS, mem_row_major);
    }
}
