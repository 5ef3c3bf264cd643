// Fuses a depth image, read through a texture or from global memory, into a volume of truncated signed distances with weights.
// A thread projects SLICES voxels into the camera, and updates those that are not hidden. Lengths are in metres.
#include <cuda_fp16.h>

constexpr int WIDTH = 1280, HEIGHT = 720;
constexpr float FOCAL = 900, EXTENT = 3, BAND = 0.06f;

extern "C" __global__ void depth_fusion(cudaTextureObject_t texture, const float* __restrict__ depths, const __half2* __restrict__ volume,
                                        __half2* __restrict__ next, int n, float cosine, float sine) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float size = EXTENT / n, right = (x + 0.5f) * size - EXTENT / 2, down = (y + 0.5f) * size - EXTENT / 2;
    for (int s = 0; s < SLICES; s++) {
        int z = blockIdx.z * SLICES + s;
        float ahead = (z + 0.5f) * size + 0.8f, across = right * cosine - ahead * sine, depth = right * sine + ahead * cosine;
        if (depth < 0.3f) continue;
        float scale = FOCAL / depth;
        int u = __float2int_rd(across * scale + WIDTH / 2), v = __float2int_rd(down * scale + HEIGHT / 2);
        if (u < 0 || u >= WIDTH || v < 0 || v >= HEIGHT) continue;
        float seen = TEXTURE ? tex2D<float>(texture, u + 0.5f, v + 0.5f) : depths[v * WIDTH + u];
        if (seen == 0 || seen - depth < -BAND) continue;
        int at = (z * n + y) * n + x;
        float2 old = __half22float2(volume[at]);
        float distance = fminf(1, (seen - depth) / BAND);
        next[at] = __floats2half2_rn((old.x * old.y + distance) / (old.y + 1), fminf(old.y + 1, 128));
    }
}
