// Normalises each group of ten channels of an image, and applies SiLU. A thread reads PAIRS pairs of halves at a time.
#include <cuda_fp16.h>
struct alignas(4 * PAIRS) Pack { __half2 pairs[PAIRS]; };

extern "C" __global__ void grouped_silu(const Pack* __restrict__ in, Pack* __restrict__ out, const float* __restrict__ gains,
                                      const float* __restrict__ shifts, int size) {
    __shared__ float2 parts[32];
    int packs = size / (2 * PAIRS), lane = threadIdx.x % 32;
    in += (size_t)blockIdx.x * packs, out += (size_t)blockIdx.x * packs;
    float sum = 0, squares = 0;
    for (int i = threadIdx.x; i < packs; i += blockDim.x) {
        Pack pack = in[i];
        for (__half2 pair : pack.pairs) {
            float2 x = __half22float2(pair);
            sum += x.x + x.y, squares += x.x * x.x + x.y * x.y;
        }
    }
    auto add_up = [&] {
        for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d), squares += __shfl_xor_sync(~0u, squares, d);
    };
    add_up();
    if (lane == 0) parts[threadIdx.x / 32] = {sum, squares};
    __syncthreads();
    float2 part = lane < blockDim.x / 32 ? parts[lane] : float2{};
    sum = part.x, squares = part.y;
    add_up();
    float mean = sum / size, scale = rsqrtf(squares / size - mean * mean + 1e-5f);
    for (int i = threadIdx.x; i < packs; i += blockDim.x) {
        int channel = blockIdx.x % 32 * 10 + i / (packs / 10);
        auto apply = [&](float x) {
            x = (x - mean) * scale * gains[channel] + shifts[channel];
            return __fdividef(x, 1 + __expf(-x));
        };
        Pack pack = in[i];
        for (__half2& pair : pack.pairs) pair = __floats2half2_rn(apply(__low2float(pair)), apply(__high2float(pair)));
        out[i] = pack;
    }
}
