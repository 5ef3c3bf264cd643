// Unfolds an image's patches into the columns of a matrix, with a thread for each patch or for each element.
extern "C" __global__ void unfold_patches(const float* image, float* columns, int side, int channels, int size, int stride,
                                          int across) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, x = t % across, y = t / across % across, row = t / (across * across);
    int channel = BY_OUTPUT ? row / (size * size) : row;
    if (channel >= channels) return;
    const float* corner = image + (channel * side + y * stride) * side + x * stride;
    if (BY_OUTPUT) {
        columns[t] = corner[row / size % size * side + row % size];
        return;
    }
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++) columns[(((channel * size + i) * size + j) * across + y) * across + x] = corner[i * side + j];
}
