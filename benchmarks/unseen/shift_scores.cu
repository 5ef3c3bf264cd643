// Correlates two maps of features at 7 by 7 shifts, with CHANNELS planes of the second in shared memory at a time.
extern "C" __global__ void __launch_bounds__(BX * BY)
shift_scores(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ costs, int width, int height, int depth) {
    constexpr int W = BX + 6, H = BY + 6;
    __shared__ float tile[CHANNELS][H][W];
    int x = blockIdx.x * BX + threadIdx.x, y = blockIdx.y * BY + threadIdx.y;
    float sums[49] = {};
    for (int first = 0; first < depth; first += CHANNELS) {
        for (int i = threadIdx.y * BX + threadIdx.x; i < CHANNELS * H * W; i += BX * BY) {
            int c = i / (H * W), v = blockIdx.y * BY + i / W % H - 3, u = blockIdx.x * BX + i % W - 3;
            bool inside = u >= 0 && u < width && v >= 0 && v < height;
            tile[c][i / W % H][i % W] = inside ? b[((first + c) * height + v) * width + u] : 0;
        }
        __syncthreads();
        for (int c = 0; c < CHANNELS; c++) {
            float own = a[((first + c) * height + y) * width + x];
#pragma unroll
            for (int s = 0; s < 49; s++) sums[s] += own * tile[c][threadIdx.y + s / 7][threadIdx.x + s % 7];
        }
        __syncthreads();
    }
#pragma unroll
    for (int s = 0; s < 49; s++) costs[(s * height + y) * width + x] = sums[s] / depth;
}
