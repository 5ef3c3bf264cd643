// Temporal accumulation in a renderer: a pixel follows its nearest neighbour's motion into the last frame, resamples
// that by Catmull-Rom, and clamps it to the spread of the 3 x 3 colours around it. A thread takes ROWS pixels.
__device__ void catmull_rom(float t, float (&w)[4]) {
    w[0] = t * (-0.5f + t * (1 - 0.5f * t)), w[1] = 1 + t * t * (1.5f * t - 2.5f);
    w[2] = t * (0.5f + t * (2 - 1.5f * t)), w[3] = t * t * (0.5f * t - 0.5f);
}

extern "C" __global__ void temporal_resolve(cudaTextureObject_t colour, cudaTextureObject_t history,
                                            cudaTextureObject_t depth, cudaTextureObject_t motion, ushort4* out,
                                            int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y0 = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    if (y0 >= height) return;
    float now[ROWS + 2][3][3], z[ROWS + 2][3];
#pragma unroll
    for (int j = 0; j < ROWS + 2; j++)
#pragma unroll
        for (int i = 0; i < 3; i++) {
            uchar4 c = tex2D<uchar4>(colour, x + i - 0.5f, y0 + j - 0.5f);
            now[j][i][0] = (c.x + 2 * c.y + c.z) * 64.0f;  // Y, Co and Cg, as the history has them
            now[j][i][1] = (c.x - c.z) * 128.0f + 32768, now[j][i][2] = (2 * c.y - c.x - c.z) * 64.0f + 32768;
            z[j][i] = tex2D<float>(depth, x + i - 0.5f, y0 + j - 0.5f);
        }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        float sum[3] = {}, squares[3] = {}, old[3] = {}, nearest = 2, u = 0, v = 0, wx[4], wy[4];
#pragma unroll
        for (int k = 0; k < 9; k++) {
            const float* p = now[r + k / 3][k % 3];
            for (int c = 0; c < 3; c++) sum[c] += p[c], squares[c] += p[c] * p[c];
            if (z[r + k / 3][k % 3] < nearest) nearest = z[r + k / 3][k % 3], u = k % 3, v = k / 3;
        }
        float2 shift = tex2D<float2>(motion, x + u - 0.5f, y0 + r + v - 0.5f);
        float px = x - shift.x, py = y0 + r - shift.y, blend = 1;
        if (px >= 0 && py >= 0 && px <= width - 1 && py <= height - 1) {
            catmull_rom(px - floorf(px), wx);
            catmull_rom(py - floorf(py), wy);
#pragma unroll
            for (int k = 0; k < 16; k++) {
                ushort4 h = tex2D<ushort4>(history, floorf(px) + k % 4 - 0.5f, floorf(py) + k / 4 - 0.5f);
                float w = wx[k % 4] * wy[k / 4];
                old[0] += w * h.x, old[1] += w * h.y, old[2] += w * h.z;
            }
            blend = 0.05f + 0.15f * __saturatef(hypotf(shift.x, shift.y) / 20);
        }
        for (int c = 0; c < 3; c++) {
            float mean = sum[c] * (1 / 9.0f), spread = sqrtf(fmaxf(squares[c] * (1 / 9.0f) - mean * mean, 1));
            old[c] = fminf(fmaxf(old[c], mean - spread), mean + spread);
            old[c] += blend * (now[r + 1][1][c] - old[c]);
        }
        out[(y0 + r) * width + x] = make_ushort4(old[0], old[1], old[2], 65535);
    }
}
