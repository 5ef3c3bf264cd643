// Standardises each row in one thread, in blocks that do not fill a warp.
extern "C" __global__ void lone_threads(const float* x, float* z, int rows, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float mean = 0, variance = 0;
    for (int j = 0; j < columns; j++) mean += x[row * columns + j] / columns;
    for (int j = 0; j < columns; j++) variance += powf(x[row * columns + j] - mean, 2);
    for (int j = 0; j < columns; j++) z[row * columns + j] = (x[row * columns + j] - mean) / sqrtf(variance / columns);
}
