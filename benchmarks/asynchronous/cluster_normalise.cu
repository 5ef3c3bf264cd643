// Divides each long row by its sum. A cluster keeps the row in shared memory, and its blocks read each other's sums.
#include "hopper.h"

__global__ void cluster_normalise(const float4 *x, float4 *y, int share) {
    float4 *kept = (float4 *)pool + 8;
    float *sums = (float *)pool, sum = 0;
    size_t first = (size_t)blockIdx.x * share;
#pragma unroll 4
    for (int i = threadIdx.x; i < share; i += blockDim.x) {
        float4 v = kept[i] = x[first + i];
        sum += v.x + v.y + v.z + v.w;
    }
    for (int apart = 16; apart; apart /= 2) sum += __shfl_xor_sync(~0, sum, apart);
    if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
    meet_cluster();
    sum = 0;
    if (threadIdx.x % 32 < blockDim.x / 32)
#pragma unroll
        for (int block = 0; block < BLOCKS; block++)
            sum += __uint_as_float(load_remote(in_block(shared(sums + threadIdx.x % 32), block)));
    for (int apart = 16; apart; apart /= 2) sum += __shfl_xor_sync(~0, sum, apart);
    float scale = __frcp_rn(sum);
    for (int i = threadIdx.x; i < share; i += blockDim.x) {
        float4 v = kept[i];
        y[first + i] = make_float4(v.x * scale, v.y * scale, v.z * scale, v.w * scale);
    }
    meet_cluster();
}
