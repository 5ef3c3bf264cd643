// A GRU layer of 128 units over whole sequences, whose inputs are already projected. A block carries 16 * TILES of them
// and a warp 16 units. The recurrent WEIGHTS are read from global (0) or shared memory (1), or stay in registers (2).
#include <cuda_fp16.h>
#include <mma.h>

using namespace nvcuda::wmma;
constexpr int UNITS = 128, PITCH = UNITS + PAD, ROWS = 16 * TILES;
using Accumulator = fragment<accumulator, 16, 16, 16, float>;
using Weight = fragment<matrix_b, 16, 16, 16, half, col_major>;

__device__ __forceinline__ float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }

extern "C" __global__ void __launch_bounds__(256)
gru_layer(const float* __restrict__ inputs, const half* __restrict__ weights, half* __restrict__ out, int steps,
          int batch) {
    extern __shared__ __align__(32) float fresh[];
    half *hidden = (half*)(fresh + ROWS * PITCH), *staged = hidden + ROWS * PITCH;
    int unit = threadIdx.x / 32 * 16;
    for (int i = threadIdx.x; i < ROWS * PITCH; i += 256) hidden[i] = __float2half(0);
    if (WEIGHTS == 1)
        for (int i = threadIdx.x; i < 3 * UNITS * 16; i += 256)
            *(uint4*)(staged + i / 16 * PITCH + i % 16 * 8) = ((const uint4*)weights)[i];
    Weight held[3][8];
    if (WEIGHTS == 2)
#pragma unroll
        for (int i = 0; i < 24; i++)
            load_matrix_sync(held[i / 8][i % 8], weights + (i / 8 * UNITS + unit) * UNITS + i % 8 * 16, UNITS);
    Accumulator state[TILES];
    for (int m = 0; m < TILES; m++) fill_fragment(state[m], 0);
    __syncthreads();
    for (int t = 0; t < steps; t++) {
        size_t row = (size_t)t * batch + blockIdx.x * ROWS;
        Accumulator gate[TILES][3], candidate[TILES];
#pragma unroll
        for (int m = 0; m < TILES; m++) {
            const float* x = inputs + (row + 16 * m) * 3 * UNITS + unit;
            load_matrix_sync(gate[m][0], x, 3 * UNITS, mem_row_major);
            load_matrix_sync(gate[m][1], x + UNITS, 3 * UNITS, mem_row_major);
            load_matrix_sync(candidate[m], x + 2 * UNITS, 3 * UNITS, mem_row_major);
            fill_fragment(gate[m][2], 0);
        }
#pragma unroll
        for (int k = 0; k < 8; k++) {
            fragment<matrix_a, 16, 16, 16, half, row_major> h[TILES];
            for (int m = 0; m < TILES; m++) load_matrix_sync(h[m], hidden + 16 * m * PITCH + 16 * k, PITCH);
#pragma unroll
            for (int g = 0; g < 3; g++) {
                Weight w;
                if (WEIGHTS == 0) load_matrix_sync(w, weights + (g * UNITS + unit) * UNITS + 16 * k, UNITS);
                else if (WEIGHTS == 1) load_matrix_sync(w, staged + (g * UNITS + unit) * PITCH + 16 * k, PITCH);
                else w = held[g][k];
                for (int m = 0; m < TILES; m++) mma_sync(gate[m][g], h[m], w, gate[m][g]);
            }
        }
#pragma unroll
        for (int m = 0; m < TILES; m++) {
#pragma unroll
            for (int e = 0; e < Accumulator::num_elements; e++) {
                float n = tanhf(candidate[m].x[e] + sigmoid(gate[m][0].x[e]) * gate[m][2].x[e]);
                state[m].x[e] = n + sigmoid(gate[m][1].x[e]) * (state[m].x[e] - n);
            }
            store_matrix_sync(fresh + 16 * m * PITCH + unit, state[m], PITCH, mem_row_major);
        }
        __syncthreads();
        for (int i = threadIdx.x; i < ROWS * UNITS / 2; i += 256) {
            int at = i / 64 * PITCH + i % 64 * 2;
            half2 pair = __float22half2_rn(*(float2*)(fresh + at));
            *(half2*)(hidden + at) = pair;
            ((half2*)out)[row * 64 + i] = pair;
        }
        __syncthreads();
    }
}
