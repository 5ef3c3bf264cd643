// Stitches the pictures of two fisheye lenses, back to back, into a panorama, with SAMPLES squared rays for each pixel.
extern "C" __global__ void fisheye(cudaTextureObject_t front, cudaTextureObject_t back, float* panorama, int width, int height, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int s = 0; s < SAMPLES * SAMPLES; s++) {
        float longitude = 6.2831853f * (x + (s % SAMPLES + 0.5f) / SAMPLES) / width;
        float latitude = 3.1415927f * ((y + (s / SAMPLES + 0.5f) / SAMPLES) / height - 0.5f);
        float right = __cosf(latitude) * __sinf(longitude), up = __sinf(latitude), ahead = __cosf(latitude) * __cosf(longitude);
        float radius = acosf(fminf(fabsf(ahead), 1)) / 3.1415927f * side * rsqrtf(right * right + up * up + 1e-12f);
        float u = 0.5f * side + radius * right, v = 0.5f * side + radius * up;
        sum += ahead > 0 ? tex2D<float>(front, u, v) : tex2D<float>(back, side - u, v);
    }
    panorama[y * width + x] = sum / (SAMPLES * SAMPLES);
}
