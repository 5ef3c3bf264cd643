// Turns a picture of high dynamic range, four halves a pixel, into bytes: a filmic curve, and then the display's gamma.
#include <cuda_fp16.h>

__device__ unsigned shown(float light) {
    float film = __saturatef(light * (2.51f * light + 0.03f) / (light * (2.43f * light + 0.59f) + 0.14f));
    return 255 * (QUICK ? __powf(film, 0.4545f) : powf(film, 0.4545f)) + 0.5f;
}

extern "C" __global__ void tone_curve(const uint2* __restrict__ in, unsigned* __restrict__ out, float exposure) {
    for (int k = 0; k < EACH; k++) {
        int i = (blockIdx.x * EACH + k) * blockDim.x + threadIdx.x;
        uint2 raw = in[i];
        float2 rg = __half22float2(*(half2*)&raw.x), ba = __half22float2(*(half2*)&raw.y);
        out[i] = shown(exposure * rg.x) | shown(exposure * rg.y) << 8 | shown(exposure * ba.x) << 16 | 255u << 24;
    }
}
