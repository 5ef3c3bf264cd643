// An X-ray detector that switches gain: turns 14-bit readings into photons with each pixel's pedestal and gain for the
// range in use. Persistent threads take four pixels of FRAMES frames, and may HOLD all their constants.
__device__ __forceinline__ uint2 read(const unsigned short* p) {
    uint2 v;
    if (!HINTS) return *(const uint2*)p;
    asm("ld.global.nc.L1::no_allocate.L2::256B.v2.u32 {%0, %1}, [%2];" : "=r"(v.x), "=r"(v.y) : "l"(p));
    return v;
}

__device__ __forceinline__ void write(float* p, const float (&v)[4]) {
    if (!HINTS) *(float4*)p = {v[0], v[1], v[2], v[3]};
    else
        asm volatile("st.global.cs.v4.f32 [%0], {%1, %2, %3, %4};"
                     ::"l"(p), "f"(v[0]), "f"(v[1]), "f"(v[2]), "f"(v[3]));
}

extern "C" __global__ void __launch_bounds__(256)
pixel_gains(const unsigned short* __restrict__ raw, const float* __restrict__ pedestals,
            const float* __restrict__ gains, float* __restrict__ photons, int pixels, int frames) {
    const int quads = pixels / 4;
    for (int job = blockIdx.x * 256 + threadIdx.x; job < quads * (frames / FRAMES); job += gridDim.x * 256) {
        const int pixel = job % quads * 4;
        alignas(16) float dark[3][4], gain[3][4];
        if (HOLD)
#pragma unroll
            for (int r = 0; r < 3; r++) {
                *(float4*)dark[r] = *(const float4*)(pedestals + r * pixels + pixel);
                *(float4*)gain[r] = *(const float4*)(gains + r * pixels + pixel);
            }
#pragma unroll 4
        for (int f = 0; f < FRAMES; f++) {
            size_t at = (size_t)(job / quads * FRAMES + f) * pixels + pixel;
            uint2 words = read(raw + at);
            float v[4];
#pragma unroll
            for (int k = 0; k < 4; k++) {
                unsigned word = (k < 2 ? words.x : words.y) >> k % 2 * 16, range = min(word >> 14 & 3, 2u);
                auto pick = [&](float (&held)[3][4], const float* all) {
                    if (!HOLD) return all[range * pixels + pixel + k];
                    return range == 0 ? held[0][k] : range == 1 ? held[1][k] : held[2][k];
                };
                v[k] = fmaxf(((word & 16383) - pick(dark, pedestals)) * pick(gain, gains), 0);
            }
            write(photons + at, v);
        }
    }
}
