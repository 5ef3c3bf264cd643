// Line integral convolution: each pixel averages noise along the flow through it, read from textures or from global memory.
extern "C" __global__ void streamlines(cudaTextureObject_t u_texture, cudaTextureObject_t v_texture, cudaTextureObject_t noise_texture,
                                       const float* u, const float* v, const float* noise, float* __restrict__ out, int n, int length) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int way = -1; way <= 1; way += 2) {
        float px = x + 0.5f, py = y + 0.5f;
        auto read = [&](cudaTextureObject_t t, const float* g) { return TEXTURE ? tex2D<float>(t, px, py) : __ldg(&g[int(py) * n + int(px)]); };
        for (int s = 0; s < length; s++) {
            float du = read(u_texture, u), dv = read(v_texture, v), step = way * rsqrtf(du * du + dv * dv + 1e-9f);
            px = fminf(fmaxf(px + step * du, 0), n - 1), py = fminf(fmaxf(py + step * dv, 0), n - 1);
            sum += read(noise_texture, noise);
        }
    }
    out[y * n + x] = sum / (2 * length);
}
