// Rectifies a satellite image onto a map: a pixel takes its height from a terrain model, goes through the sensor's
// rational cubic polynomials, and is resampled by cubic convolution. A thread makes ROWS pixels.
__constant__ float rpc[80];

__device__ __forceinline__ float cubic(float a, float b, float c, float d, float t) {
    return b + 0.5f * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
}

extern "C" __global__ void __launch_bounds__(256)
orthophoto(cudaTextureObject_t terrain, cudaTextureObject_t image, unsigned short* map, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        int y = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS + row;
        float ground[4], fx = x % 16 / 16.0f, fy = y % 16 / 16.0f;
        for (int k = 0; k < 4; k++) ground[k] = tex2D<short>(terrain, x / 16 + k % 2 + 0.5f, y / 16 + k / 2 + 0.5f);
        float north = ground[0] + fx * (ground[1] - ground[0]), south = ground[2] + fx * (ground[3] - ground[2]);
        float h = (north + fy * (south - north) - 800) * (1 / 800.0f), l = x * (2.0f / n) - 1, p = y * (2.0f / n) - 1;
        float terms[20] = {1, l, p, h, l * p, l * h, p * h, l * l, p * p, h * h, p * l * h, l * l * l, l * p * p,
                           l * h * h, l * l * p, p * p * p, p * h * h, l * l * h, p * p * h, h * h * h};
        float sums[4] = {};
#pragma unroll
        for (int k = 0; k < 80; k++) sums[k / 20] += rpc[k] * terms[k % 20];
        float u = (sums[0] / sums[1] + 1) * (n / 2), v = (sums[2] / sums[3] + 1) * (n / 2), value = 0;
        if (u >= 1 && v >= 1 && u < n - 2 && v < n - 2) {
            float u0 = floorf(u), v0 = floorf(v), lines[4];
            for (int j = 0; j < 4; j++) {
                float t[4];
                for (int i = 0; i < 4; i++) t[i] = tex2D<unsigned short>(image, u0 + (i - 0.5f), v0 + (j - 0.5f));
                lines[j] = cubic(t[0], t[1], t[2], t[3], u - u0);
            }
            value = fminf(fmaxf(cubic(lines[0], lines[1], lines[2], lines[3], v - v0), 1), 4095);
        }
        map[y * n + x] = __float2uint_rn(value);
    }
}
