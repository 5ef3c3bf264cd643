// A level of JPEG 2000's 9/7 wavelet transform: a block lifts a tile and its halo in place, four times along rows and
// four along columns, and writes the four subbands.
constexpr int HALO = 4, W = TW + 2 * HALO, H = TH + 2 * HALO;
__constant__ float LIFT[4] = {-1.586134342f, -0.052980118f, 0.882911075f, 0.443506852f};

__device__ int reflect(int i, int n) { return i < 0 ? -i : i >= n ? 2 * n - 2 - i : i; }

extern "C" __global__ void wavelet_lifting(const unsigned short* image, float* bands, int width, int height) {
    __shared__ float tile[H][W + 1];
    int x0 = blockIdx.x * TW, y0 = blockIdx.y * TH;
    for (int i = threadIdx.x; i < W * H; i += blockDim.x) {
        int x = reflect(x0 + i % W - HALO, width), y = reflect(y0 + i / W - HALO, height);
        tile[i / W][i % W] = image[y * width + x] - 2048.0f;
    }
    __syncthreads();
    for (int step = 0; step < 4; step++) {
        for (int i = threadIdx.x; i < H * (W / 2 - 1); i += blockDim.x) {
            int y = i / (W / 2 - 1), x = i % (W / 2 - 1) * 2 + 1 + step % 2;
            tile[y][x] += LIFT[step] * (tile[y][x - 1] + tile[y][x + 1]);
        }
        __syncthreads();
    }
    for (int step = 0; step < 4; step++) {
        for (int i = threadIdx.x; i < TW * (H / 2 - 1); i += blockDim.x) {
            int x = i % TW + HALO, y = i / TW * 2 + 1 + step % 2;
            tile[y][x] += LIFT[step] * (tile[y - 1][x] + tile[y + 1][x]);
        }
        __syncthreads();
    }
    const float K = 1.230174105f;
    for (int i = threadIdx.x; i < TW * TH; i += blockDim.x) {
        int x = i % (TW / 2), high_x = i / (TW / 2) % 2, y = i / TW, high_y = y % 2;
        float value = tile[y + HALO][2 * x + high_x + HALO] * (high_x ? K : 1 / K) * (high_y ? K : 1 / K);
        bands[(high_y * height / 2 + (y0 + y) / 2) * width + high_x * width / 2 + x0 / 2 + x] = value;
    }
}
