// Finds white blood cells in a video frame: each pixel's best score, over five circles around it, of the outward
// gradient's mean over its deviation. The gradients, with a margin of 16, are in 2D textures or in LINEAR ones.
#define CIRCLES 5
#define POINTS 48
#define MARGIN 16
constexpr int UNROLLED = UNROLL;

extern "C" __global__ void cell_outlines(cudaTextureObject_t gradX, cudaTextureObject_t gradY,
                                         cudaTextureObject_t flatX, cudaTextureObject_t flatY, float* score,
                                         int width) {
    __shared__ float cosines[POINTS], sines[POINTS];
    __shared__ int offsetX[CIRCLES][POINTS], offsetY[CIRCLES][POINTS];
    int tid = threadIdx.y * blockDim.x + threadIdx.x;
    if (tid < POINTS) {
        sincospif(2.0f * tid / POINTS, &sines[tid], &cosines[tid]);
        for (int k = 0; k < CIRCLES; k++) {
            offsetX[k][tid] = MARGIN + __float2int_rn((7 + 2 * k) * cosines[tid]);
            offsetY[k][tid] = MARGIN + __float2int_rn((7 + 2 * k) * sines[tid]);
        }
    }
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    float best = 0;
    for (int k = 0; k < CIRCLES; k++) {
        float mean = 0, M2 = 0;
#pragma unroll UNROLLED
        for (int n = 0; n < POINTS; n++) {
            int x = i + offsetX[k][n], y = j + offsetY[k][n], at = y * (width + 2 * MARGIN) + x;
            float gx = LINEAR ? tex1Dfetch<float>(flatX, at) : tex2D<float>(gradX, x + 0.5f, y + 0.5f);
            float gy = LINEAR ? tex1Dfetch<float>(flatY, at) : tex2D<float>(gradY, x + 0.5f, y + 0.5f);
            float outward = gx * cosines[n] + gy * sines[n], delta = outward - mean;
            mean += delta / (n + 1);
            M2 += delta * (outward - mean);
        }
        best = fmaxf(best, mean * mean / (M2 / (POINTS - 1)));
    }
    score[j * width + i] = best;
}
