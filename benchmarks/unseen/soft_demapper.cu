// A 5G base station: combines four antennas' samples by their channel estimates, and turns each 256-QAM symbol into
// eight descrambled soft bits of a byte each. A thread takes V symbols at a time.
#include <cuda_fp16.h>

template <class T> struct alignas(sizeof(T) * V < 16 ? sizeof(T) * V : 16) Pack { T v[V]; };

extern "C" __global__ void __launch_bounds__(512)
soft_demapper(const Pack<__half2>* __restrict__ samples, const Pack<__half2>* __restrict__ channel,
              const Pack<unsigned char>* __restrict__ scrambling, Pack<uint2>* __restrict__ soft, int packs,
              float gain) {
    for (int id = blockIdx.x * blockDim.x + threadIdx.x; id < packs; id += gridDim.x * blockDim.x) {
        float re[V] = {}, im[V] = {}, power[V] = {};
#pragma unroll
        for (int antenna = 0; antenna < 4; antenna++) {
            Pack<__half2> ys = samples[antenna * packs + id], hs = channel[antenna * packs + id];
            for (int k = 0; k < V; k++) {
                float2 y = __half22float2(ys.v[k]), h = __half22float2(hs.v[k]);
                re[k] += y.x * h.x + y.y * h.y, im[k] += y.y * h.x - y.x * h.y, power[k] += h.x * h.x + h.y * h.y;
            }
        }
        Pack<unsigned char> flips = scrambling[id];
        Pack<uint2> out;
#pragma unroll
        for (int k = 0; k < V; k++) {
            float distance[2] = {re[k], im[k]}, boundary = 0.6136f * power[k];
            unsigned words[2] = {};
#pragma unroll
            for (int bit = 0; bit < 8; bit++) {
                float ratio = (flips.v[k] >> bit & 1 ? -gain : gain) * distance[bit % 2];
                words[bit / 4] |= (__float2int_rn(fminf(fmaxf(ratio, -127), 127)) & 255u) << bit % 4 * 8;
                distance[bit % 2] = boundary / (1 << bit / 2) - fabsf(distance[bit % 2]);
            }
            out.v[k] = {words[0], words[1]};
        }
        soft[id] = out;
    }
}
