// The gradients of a spatial transformer's bilinear sampling with zero padding, for its input and for its grid.
// A thread takes CHUNK of a pixel's 32 channels.
#define CUDA_KERNEL_LOOP(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)
constexpr int CHANNELS = 32, GROUPS = CHANNELS / CHUNK;

__device__ __forceinline__ long long offset(int n, int c, int h, int w, int H, int W) {
    return CHANNELS_LAST ? (((long long)n * H + h) * W + w) * CHANNELS + c
                         : (((long long)n * CHANNELS + c) * H + h) * W + w;
}

extern "C" __global__ void __launch_bounds__(512)
grid_sample_backward(int count, const float* grad_output, const float* input, const float* grid, float* grad_input,
                     float* grad_grid, int H, int W) {
    CUDA_KERNEL_LOOP(index, count) {
        const int pixel = CHANNELS_LAST ? index / GROUPS : index % (count / GROUPS);
        const int group = CHANNELS_LAST ? index % GROUPS : index / (count / GROUPS);
        const int w = pixel % W, h = pixel / W % H, n = pixel / (W * H);
        const float ix = ((grid[2 * pixel] + 1) * W - 1) / 2, iy = ((grid[2 * pixel + 1] + 1) * H - 1) / 2;
        const int x0 = floorf(ix), y0 = floorf(iy);
        float gix = 0, giy = 0;
#pragma unroll 2
        for (int c = group; c < CHANNELS; c += GROUPS) {
            const float g = grad_output[offset(n, c, h, w, H, W)];
#pragma unroll
            for (int corner = 0; corner < 4; corner++) {
                const int x = x0 + corner % 2, y = y0 + corner / 2;
                if (x < 0 || x >= W || y < 0 || y >= H) continue;
                const float wx = 1 - fabsf(ix - x), wy = 1 - fabsf(iy - y), v = input[offset(n, c, y, x, H, W)];
                atomicAdd(grad_input + offset(n, c, y, x, H, W), wx * wy * g);
                gix += (corner % 2 ? v : -v) * wy * g;
                giy += (corner / 2 ? v : -v) * wx * g;
            }
        }
        if (GROUPS == 1) {
            grad_grid[2 * pixel] = gix * W / 2, grad_grid[2 * pixel + 1] = giy * H / 2;
        } else {
            atomicAdd(grad_grid + 2 * pixel, gix * W / 2), atomicAdd(grad_grid + 2 * pixel + 1, giy * H / 2);
        }
    }
}
