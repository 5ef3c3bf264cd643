// A recommender trained by alternating least squares: a block gathers the 64 factors of the items that a user rated,
// CHUNK at a time, and forms the system Y' Y x = Y' r by wmma. The solver adds the ridge.
#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda::wmma;
constexpr int RANK = 64, PITCH = RANK + 8, TM = WARPS == 2 ? 4 : WARPS == 16 ? 1 : 2, TN = 16 / WARPS / TM;

extern "C" __global__ void __launch_bounds__(32 * WARPS)
normal_equations(const int* __restrict__ first, const int* __restrict__ items, const float* __restrict__ ratings,
                 const uint4* __restrict__ factors, float* __restrict__ matrices, float* __restrict__ sides) {
    __shared__ __align__(32) __half y[CHUNK][PITCH];
    __shared__ float r[CHUNK];
    int tid = threadIdx.x, warp = tid / 32, top = warp / (4 / TN) * 16 * TM, left = warp % (4 / TN) * 16 * TN;
    int end = first[blockIdx.x + 1];
    fragment<accumulator, 16, 16, 16, float> sum[TM][TN];
    for (int i = 0; i < TM * TN; i++) fill_fragment(sum[i / TN][i % TN], 0);
    float side = 0;
    for (int start = first[blockIdx.x]; start < end; start += CHUNK) {
        for (int i = tid; i < CHUNK * 8; i += 32 * WARPS) {
            int entry = start + i / 8;
            *reinterpret_cast<uint4*>(&y[i / 8][i % 8 * 8]) = entry < end ? factors[items[entry] * 8 + i % 8] : uint4{};
            if (i % 8 == 0) r[i / 8] = entry < end ? ratings[entry] : 0;
        }
        __syncthreads();
        for (int k = 0; k < CHUNK && start + k < end; k += 16) {
            fragment<matrix_a, 16, 16, 16, __half, col_major> a;
            fragment<matrix_b, 16, 16, 16, __half, row_major> b[TN];
            for (int j = 0; j < TN; j++) load_matrix_sync(b[j], &y[k][left + 16 * j], PITCH);
#pragma unroll
            for (int i = 0; i < TM; i++) {
                load_matrix_sync(a, &y[k][top + 16 * i], PITCH);
                for (int j = 0; j < TN; j++) mma_sync(sum[i][j], a, b[j], sum[i][j]);
            }
            if (tid < RANK)
                for (int e = 0; e < 16; e++) side += r[k + e] * __half2float(y[k + e][tid]);
        }
        __syncthreads();
    }
    float* out = matrices + (blockIdx.x * RANK + top) * RANK + left;
#pragma unroll
    for (int i = 0; i < TM * TN; i++)
        store_matrix_sync(out + i / TN * 16 * RANK + i % TN * 16, sum[i / TN][i % TN], RANK, mem_row_major);
    if (tid < RANK) sides[blockIdx.x * RANK + tid] = side;
}
