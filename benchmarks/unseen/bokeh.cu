// Depth of field: a pixel takes 32 taps on a golden-angle spiral the size of its circle of confusion, and weighs each
// by whether its own circle reaches the pixel. Colours are 10-bit, packed. TAPS of the taps are unrolled together.
constexpr int TOGETHER = TAPS;

extern "C" __global__ void __launch_bounds__(256)
bokeh(cudaTextureObject_t colour, cudaTextureObject_t depth, unsigned* __restrict__ out, int width, int height,
      float focus, float aperture) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    auto circle = [&](float z) { return fminf(aperture * fabsf(1 - __fdividef(focus, z)), 16); };
    float z = tex2D<float>(depth, x + 0.5f, y + 0.5f), radius = circle(z), total = 1, c = 1, s = 0;
    unsigned own = tex2D<unsigned>(colour, x + 0.5f, y + 0.5f);
    float sum[3] = {float(own & 1023), float(own >> 10 & 1023), float(own >> 20 & 1023)};
#pragma unroll TOGETHER
    for (int tap = 0; tap < 32; tap++) {
        float r = radius * sqrtf((tap + 0.5f) / 32);
        float u = fminf(fmaxf(x + 0.5f + r * c, 0.5f), width - 0.5f);
        float v = fminf(fmaxf(y + 0.5f + r * s, 0.5f), height - 0.5f);
        float there = tex2D<float>(depth, u, v), reach = circle(there);
        unsigned texel = tex2D<unsigned>(colour, u, v);
        float weight = __saturatef((there > z ? fminf(reach, radius) : reach) - r + 0.5f);
        for (int k = 0; k < 3; k++) sum[k] += weight * (texel >> 10 * k & 1023);
        total += weight;
        float turned = -0.7373689f * c - 0.6754903f * s;
        s = 0.6754903f * c - 0.7373689f * s, c = turned;
    }
    unsigned packed = 0;
    for (int k = 0; k < 3; k++) packed |= __float2uint_rn(sum[k] * (1 / total)) << 10 * k;
    out[y * width + x] = packed;
}
