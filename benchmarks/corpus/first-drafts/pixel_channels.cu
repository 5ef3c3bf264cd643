// Blurs an image whose channels are interleaved bytes, one channel after another.
extern "C" __global__ void pixel_channels(const unsigned char* in, unsigned char* out, int width, int height, int channels) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    for (int c = 0; c < channels; c++) {
        int sum = 0, count = 0;
        for (int row = y - RADIUS; row <= y + RADIUS; row++)
            for (int column = x - RADIUS; column <= x + RADIUS; column++)
                if (row >= 0 && row < height && column >= 0 && column < width)
                    sum += in[(row * width + column) * channels + c], count++;
        out[(y * width + x) * channels + c] = sum / count;
    }
}
