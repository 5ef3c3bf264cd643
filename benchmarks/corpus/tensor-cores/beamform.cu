// The power in 128 beams of a radio array: a complex product for each channel. A warp takes 16 samples of 16 TILES beams.
#include <mma.h>
using namespace nvcuda::wmma;

extern "C" __global__ void beamform(const half* __restrict__ signal, const half* __restrict__ weights, float* __restrict__ power, int samples, int antennas) {
    int row = blockIdx.z * samples + (blockIdx.x * blockDim.y + threadIdx.y) * 16, beam = blockIdx.y * 16 * TILES, pitch = 2 * antennas;
    fragment<matrix_a, 16, 16, 16, half, row_major> sr, si, minus_si;
    fragment<matrix_b, 16, 16, 16, half, col_major> wr, wi;
    fragment<accumulator, 16, 16, 16, float> re[TILES], im[TILES];
    for (int t = 0; t < TILES; t++) fill_fragment(re[t], 0.0f), fill_fragment(im[t], 0.0f);
    for (int a = 0; a < antennas; a += 16) {
        load_matrix_sync(sr, signal + row * pitch + a, pitch), load_matrix_sync(si, signal + row * pitch + antennas + a, pitch);
        for (int e = 0; e < si.num_elements; e++) minus_si.x[e] = __hneg(si.x[e]);
        for (int t = 0; t < TILES; t++) {
            const half* w = weights + (blockIdx.z * 128 + beam + 16 * t) * pitch + a;
            load_matrix_sync(wr, w, pitch), load_matrix_sync(wi, w + antennas, pitch);
            mma_sync(re[t], sr, wr, re[t]), mma_sync(im[t], sr, wi, im[t]);
            mma_sync(re[t], minus_si, wi, re[t]), mma_sync(im[t], si, wr, im[t]);
        }
    }
    for (int t = 0; t < TILES; t++) {
        for (int e = 0; e < re[t].num_elements; e++) re[t].x[e] = re[t].x[e] * re[t].x[e] + im[t].x[e] * im[t].x[e];
        store_matrix_sync(power + row * 128 + beam + 16 * t, re[t], 128, mem_row_major);
    }
}
