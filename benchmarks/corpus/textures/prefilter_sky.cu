// Image-based lighting: blurs a panorama of shared-exponent texels into a cube map for one roughness, by 128 samples
// of the GGX lobe. LANES threads share a texel, and work the directions out or read the block's TABLE of them.
constexpr int SAMPLES = 128, WIDTH = 2048, HEIGHT = 1024;
constexpr float PI = 3.14159265f;

__device__ float3 unit(float x, float y, float z) {
    float r = rsqrtf(x * x + y * y + z * z);
    return {x * r, y * r, z * r};
}

__device__ float3 lobe(int i, float alpha) {
    float v = __brev(i) * 0x1p-32f, cos2 = (1 - v) / (1 + (alpha * alpha - 1) * v);
    float across = 2 * sqrtf(fmaxf(cos2 * (1 - cos2), 0)), phi = 2 * PI * i / SAMPLES;
    return {across * __cosf(phi), across * __sinf(phi), 2 * cos2 - 1};
}

extern "C" __global__ void prefilter_sky(cudaTextureObject_t panorama, float4* cube, int side, float alpha) {
#if TABLE
    __shared__ float3 table[SAMPLES];
    for (int i = threadIdx.x; i < SAMPLES; i += blockDim.x) table[i] = lobe(i, alpha);
    __syncthreads();
#endif
    int id = blockIdx.x * blockDim.x + threadIdx.x, texel = id / LANES, face = blockIdx.y;
    float u = (2 * (texel % side) + 1.0f) / side - 1, v = (2 * (texel / side) + 1.0f) / side - 1, s = face % 2 ? -1 : 1;
    float3 n = face < 2 ? unit(s, -v, -s * u) : face < 4 ? unit(u, s, s * v) : unit(s * u, -v, s);
    float3 t = fabsf(n.z) < 0.999f ? unit(-n.y, n.x, 0) : unit(0, -n.z, n.y);
    float3 b = {n.y * t.z - n.z * t.y, n.z * t.x - n.x * t.z, n.x * t.y - n.y * t.x};
    float sum[4] = {};
    for (int i = id % LANES; i < SAMPLES; i += LANES) {
#if TABLE
        float3 l = table[i];
#else
        float3 l = lobe(i, alpha);
#endif
        if (l.z <= 0) continue;
        float x = t.x * l.x + b.x * l.y + n.x * l.z, y = t.y * l.x + b.y * l.y + n.y * l.z;
        float z = t.z * l.x + b.z * l.y + n.z * l.z;
        int rgbe = tex2D<int>(panorama, (atan2f(z, x) * (0.5f / PI) + 0.5f) * WIDTH,
                              acosf(fminf(fmaxf(y, -1), 1)) * (HEIGHT / PI));
        float scale = l.z * __int_as_float(((rgbe & 127) + 56) << 23);
        for (int c = 0; c < 3; c++) sum[c] += scale * (rgbe >> (7 + 8 * c) & 255);
        sum[3] += l.z;
    }
    for (int d = LANES / 2; d > 0; d /= 2)
        for (int c = 0; c < 4; c++) sum[c] += __shfl_xor_sync(~0u, sum[c], d);
    if (id % LANES == 0) cube[face * side * side + texel] = {sum[0] / sum[3], sum[1] / sum[3], sum[2] / sum[3], 1};
}
