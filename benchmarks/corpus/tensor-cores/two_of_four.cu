// A linear layer that keeps two of every four weights, by the sparse mma. Weights and their places are stored in the order of the
// fragments. A warp makes 16 * TM outputs for the block's 8 * TN tokens, which pass through shared memory 128 inputs at a time.
#include <cuda_fp16.h>

constexpr int PITCH = 64 + 4;

__device__ void multiply(float (&d)[4], uint4 a, const unsigned (&b)[4], unsigned places) {
    asm("mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
        "{%8, %9, %10, %11}, {%0, %1, %2, %3}, %12, 0;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b[0]), "r"(b[1]), "r"(b[2]), "r"(b[3]), "r"(places));
}

extern "C" __global__ void two_of_four(const uint4* __restrict__ weights, const unsigned* __restrict__ places,
                                       const uint4* __restrict__ x, __half2* __restrict__ out, int inputs, int tokens) {
    __shared__ __align__(16) unsigned staged[8 * TN * PITCH];
    int lane = threadIdx.x % 32, group = lane / 4, part = lane % 4;
    int tile = (blockIdx.y * blockDim.x + threadIdx.x) / 32 * TM, token = blockIdx.x * 8 * TN;
    float sum[TM][TN][4] = {};
    for (int start = 0; start < inputs; start += 128) {
        for (int i = threadIdx.x; i < 8 * TN * 16; i += blockDim.x)
            *(uint4*)&staged[i / 16 * PITCH + i % 16 * 4] = x[((token + i / 16) * inputs + start) / 8 + i % 16];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 4; k++) {
            uint4 a[TM];
            unsigned kept[TM];
            for (int m = 0; m < TM; m++) {
                int fragment = (tile + m) * (inputs / 32) + start / 32 + k;
                a[m] = weights[fragment * 32 + lane], kept[m] = places[fragment * 16 + group * 2 + part % 2];
            }
#pragma unroll
            for (int n = 0; n < TN; n++) {
                unsigned b[4];
                for (int r = 0; r < 4; r++) b[r] = staged[(8 * n + group) * PITCH + 16 * k + 4 * r + part];
                for (int m = 0; m < TM; m++) multiply(sum[m][n], a[m], b, kept[m]);
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int m = 0; m < TM; m++)
#pragma unroll
        for (int n = 0; n < TN; n++)
            for (int h = 0; h < 2; h++)
                out[(((tile + m) * 16 + 8 * h + group) * tokens + token + 8 * n) / 2 + part] =
                    __floats2half2_rn(sum[m][n][2 * h], sum[m][n][2 * h + 1]);
}
