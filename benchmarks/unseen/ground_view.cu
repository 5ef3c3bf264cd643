// The view from above that a car shows for parking: each pixel of the ground comes from the camera that faces it, and
// with BLENDED from two near the corners.
extern "C" __global__ void ground_view(cudaTextureObject_t cameras, unsigned char* view, int side, int width) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float x = 2.0f * column / side - 1, y = 2.0f * row / side - 1, sum = 0, weights = 1e-6f;
    for (int camera = 0; camera < 4; camera++) {
        float ahead = (camera & 1 ? x : y) * (camera & 2 ? -1 : 1), across = camera & 1 ? y : x;
        float weight = ahead - fabsf(across) * (BLENDED ? 0.7f : 1);
        if (weight <= 0) continue;
        float scale = 0.45f * width * rsqrtf(ahead * ahead + across * across + 0.1f);
        sum += weight * tex2D<float>(cameras, 0.5f * width + scale * across, camera * width + 2 * scale * ahead);
        weights += weight;
    }
    view[row * side + column] = fminf(255 * sum / weights, 255);
}
