// A pool's floor as seen through its waves, with a ray for each of COLOURS wavelengths.
extern "C" __global__ void water_ripples(cudaTextureObject_t waves, cudaTextureObject_t floor, float* image, int side) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float u = 0.25f * column, v = 0.25f * row, sum = 0;
    float dx = tex2D<float>(waves, u + 1, v) - tex2D<float>(waves, u - 1, v), dy = tex2D<float>(waves, u, v + 1) - tex2D<float>(waves, u, v - 1);
    for (int colour = 0; colour < COLOURS; colour++) sum += tex2D<float>(floor, column + (12 + colour) * dx, row + (12 + colour) * dy);
    image[row * side + column] = sum / COLOURS;
}
