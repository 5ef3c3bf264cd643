// Smears each pixel along its velocity, that of a camera which turns and advances, with TAPS fetches.
extern "C" __global__ void motion_blur(cudaTextureObject_t colour, cudaTextureObject_t depth, float* out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float own = tex2D<float>(depth, x + 0.5f, y + 0.5f), sum = 0, weights = 0;
    float vx = 12 + 40.0f * (x - width / 2) / width, vy = 40.0f * (y - height / 2) / width;
    for (int tap = 0; tap < TAPS; tap++) {
        float along = (tap + 0.5f) / TAPS - 0.5f, u = x + 0.5f + along * vx, v = y + 0.5f + along * vy;
        float weight = __saturatef(1.05f - 4 * (tex2D<float>(depth, u, v) - own)) + 0.01f;
        sum += weight * tex2D<float>(colour, u, v), weights += weight;
    }
    out[y * width + x] = sum / weights;
}
