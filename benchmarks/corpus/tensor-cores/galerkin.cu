// The volume term of a discontinuous Galerkin method on tetrahedra of order four, on tensor cores in double precision: three
// derivative matrices times each element's three fluxes. A warp takes 8 * TILES elements at a time. The matrices may be STAGED.
#include <mma.h>
using namespace nvcuda::wmma;

// An element's 35 nodes, padded to whole fragments.
constexpr int ROWS = 40, DEPTH = 3 * 36;

extern "C" __global__ void galerkin(const double* __restrict__ derivatives, const double* __restrict__ fluxes, double* __restrict__ out,
                                    int elements) {
    __shared__ __align__(32) double staged[STAGED ? ROWS * DEPTH : 4];
    if (STAGED) {
        for (int i = threadIdx.x; i < ROWS * DEPTH; i += blockDim.x) staged[i] = derivatives[i];
        __syncthreads();
    }
    const double* matrix = STAGED ? staged : derivatives;
    int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32, warps = gridDim.x * blockDim.x / 32;
    for (int first = warp * 8 * TILES; first < elements; first += warps * 8 * TILES) {
        fragment<accumulator, 8, 8, 4, double> sum[ROWS / 8][TILES];
        for (int r = 0; r < ROWS / 8; r++)
            for (int t = 0; t < TILES; t++) fill_fragment(sum[r][t], 0.0);
#pragma unroll 3
        for (int k = 0; k < DEPTH; k += 4) {
            fragment<matrix_b, 8, 8, 4, double, col_major> flux[TILES];
            for (int t = 0; t < TILES; t++) load_matrix_sync(flux[t], fluxes + (first + 8 * t) * DEPTH + k, DEPTH);
#pragma unroll
            for (int r = 0; r < ROWS / 8; r++) {
                fragment<matrix_a, 8, 8, 4, double, row_major> a;
                load_matrix_sync(a, matrix + 8 * r * DEPTH + k, DEPTH);
                for (int t = 0; t < TILES; t++) mma_sync(sum[r][t], a, flux[t], sum[r][t]);
            }
        }
#pragma unroll
        for (int r = 0; r < ROWS / 8; r++)
            for (int t = 0; t < TILES; t++) store_matrix_sync(out + (first + 8 * t) * ROWS + 8 * r, sum[r][t], ROWS, mem_col_major);
    }
}
