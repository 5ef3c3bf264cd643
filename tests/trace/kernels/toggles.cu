#include <mma.h>
using namespace nvcuda;

// With c = -0.25 it soon settles on a constant; with c = -1.9 it is chaotic.
extern "C" __global__ void recurrence(float* out, float c, int steps) {
    float x = threadIdx.x * 1e-3f;
#pragma unroll 1
    for (int k = 0; k < steps; k++) x = fmaf(x, x, c);
    out[threadIdx.x] = x;
}

// Each warp works on what another has loaded.
extern "C" __global__ void handed_over(const float* in, float* out) {
    __shared__ float tile[128];
    tile[threadIdx.x] = in[blockIdx.x * 128 + threadIdx.x];
    __syncthreads();
    out[blockIdx.x * 128 + threadIdx.x] = tile[127 - threadIdx.x] * 0.7f;
}

extern "C" __global__ void copy(const int* in, int* out) { out[threadIdx.x] = in[threadIdx.x]; }

extern "C" __global__ void product(const half* in, float* out) {
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
    wmma::fill_fragment(sum, 0);
    wmma::load_matrix_sync(a, in, 16);
    wmma::load_matrix_sync(b, in + 256, 16);
    wmma::mma_sync(sum, a, b, sum);
    for (float& x : sum.x) x *= 0.7f;
    wmma::store_matrix_sync(out, sum, 16, wmma::mem_row_major);
}
