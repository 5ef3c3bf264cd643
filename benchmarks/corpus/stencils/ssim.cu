// The structural similarity of a rendering and a photograph, as in a training loss: five moments under an 11 x 11
// Gaussian window with zero padding, from a shared tile, directly or in two SEPARABLE passes.
__constant__ float gauss[11];

struct Moments {
    float a, b, aa, bb, ab;
    __device__ void add(float w, float p, float q) {
        a += w * p, b += w * q, aa += w * p * p, bb += w * q * q, ab += w * p * q;
    }
};

extern "C" __global__ void __launch_bounds__(BX * BY)
ssim(const float* __restrict__ first, const float* __restrict__ second, float* __restrict__ map, int W, int H) {
    __shared__ float p[BY + 10][BX + 10], q[BY + 10][BX + 10];
    const int tx = threadIdx.x, ty = threadIdx.y, x0 = blockIdx.x * BX, y0 = blockIdx.y * BY;
    const int plane = blockIdx.z * W * H;
    for (int j = ty; j < BY + 10; j += BY)
        for (int i = tx; i < BX + 10; i += BX) {
            const int x = x0 + i - 5, y = y0 + j - 5;
            const bool inside = x >= 0 && x < W && y >= 0 && y < H;
            p[j][i] = inside ? first[plane + y * W + x] : 0.f;
            q[j][i] = inside ? second[plane + y * W + x] : 0.f;
        }
    __syncthreads();
    Moments m = {};
#if SEPARABLE
    __shared__ Moments rows[BY + 10][BX];
    for (int j = ty; j < BY + 10; j += BY) {
        Moments r = {};
#pragma unroll
        for (int k = 0; k < 11; k++) r.add(gauss[k], p[j][tx + k], q[j][tx + k]);
        rows[j][tx] = r;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 11; k++) {
        const Moments r = rows[ty + k][tx];
        const float w = gauss[k];
        m.a += w * r.a, m.b += w * r.b, m.aa += w * r.aa, m.bb += w * r.bb, m.ab += w * r.ab;
    }
#else
    for (int j = 0; j < 11; j++)
        for (int k = 0; k < 11; k++) m.add(gauss[j] * gauss[k], p[ty + j][tx + k], q[ty + j][tx + k]);
#endif
    const float C1 = 1e-4f, C2 = 9e-4f, means = m.a * m.a + m.b * m.b;
    map[plane + (y0 + ty) * W + x0 + tx] =
        (2 * m.a * m.b + C1) * (2 * (m.ab - m.a * m.b) + C2) / ((means + C1) * (m.aa + m.bb - means + C2));
}
