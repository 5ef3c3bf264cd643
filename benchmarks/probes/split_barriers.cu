// Threads hand a value round through shared memory. KIND is how they meet: at the block's barrier, at libcu++'s, in tiles of
// 64 of cooperative groups, or by a reduction in such tiles.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/barrier>
namespace cg = cooperative_groups;

extern "C" __global__ void split_barriers(float* out, int trips) {
    __shared__ float ring[2][1024];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (KIND == 1 && threadIdx.x == 0) init(&barrier, blockDim.x);
    __syncthreads();
    auto tile = cg::tiled_partition<KIND < 2 ? 32 : 64>(cg::this_thread_block());
    float x = threadIdx.x;
#pragma unroll 1
    for (int k = 0; k < trips; k++) {
        ring[k % 2][threadIdx.x] = x;
        if (KIND == 0) __syncthreads();
        if (KIND == 1) barrier.arrive_and_wait();
        if (KIND == 2) tile.sync();
        if (KIND == 3) x = cg::reduce(tile, x, cg::plus<float>());
        x = 0.5f * (x + ring[k % 2][threadIdx.x ^ 33]);
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}
