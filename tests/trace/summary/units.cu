#include <cuda_fp16.h>
#include <mma.h>

#define KERNEL(name, ...) extern "C" __global__ void name(float* out, __VA_ARGS__)
__constant__ float table[4096];

KERNEL(fetch, cudaTextureObject_t image, int dx, int dy) {
    out[threadIdx.x] = tex2D<float4>(image, threadIdx.x * dx, threadIdx.x * dy + 128 * blockIdx.x).x;
}
KERNEL(channel, cudaTextureObject_t image) { out[int(tex2D<float4>(image, threadIdx.x, 0).z) * 8] = 1; }
KERNEL(match, int values) { out[threadIdx.x] = __match_any_sync(~0u, threadIdx.x % values); }
KERNEL(look_up, int stride) { out[threadIdx.x] = table[threadIdx.x * stride] + table[threadIdx.x * stride + 1024]; }
KERNEL(add_halves, int stride) { atomicAdd((half*)out + threadIdx.x * stride, half(1)); }
KERNEL(own_array, int used) {
    float own[256];  // too many for registers
    for (int k = 0; k < used; k++) own[k] = threadIdx.x + k;
    out[0] = own[used / 2];
}
KERNEL(grouped, int group) { out[threadIdx.x] = __ldg(out + 32 + blockIdx.x / group * 32 + threadIdx.x); }
KERNEL(cycled, int group) { out[threadIdx.x] = __ldg(out + 32 + blockIdx.x % group * 32 + threadIdx.x); }
__constant__ char4 pairs[32];
KERNEL(look_up_bytes, int stride) {
    char4 pair = pairs[threadIdx.x * stride];
    out[threadIdx.x] = float(pair.x) * float(pair.y) + float(pair.z) * float(pair.w);
}
KERNEL(by_columns, int pitch) {
    using namespace nvcuda::wmma;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, pitch);
    store_matrix_sync(out, sums, pitch, mem_col_major);
}
KERNEL(sum_by_group, int groups) {
    out[threadIdx.x] = __reduce_add_sync(__match_any_sync(~0u, threadIdx.x % groups), threadIdx.x) + __reduce_max_sync(~0u, threadIdx.x);
}
