// A convolution layer as seven plain loops, summed in memory. ORDER makes neighbouring threads differ in column, row or filter.
extern "C" __global__ void direct_layer(const float* in, const float* weights, float* out, int side, int channels, int size) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, image = t / (side * side * channels);
    int pixel = ORDER == 2 ? t / channels : t, filter = (ORDER == 2 ? t : t / (side * side)) % channels;
    int x = (ORDER == 1 ? pixel / side : pixel) % side, y = (ORDER == 1 ? pixel : pixel / side) % side;
    float* sum = out + ((image * channels + filter) * side + y) * side + x;
    *sum = 0;
    for (int c = 0; c < channels; c++)
        for (int i = 0; i < size; i++)
            for (int j = 0; j < size; j++) {
                int row = y + i - size / 2, column = x + j - size / 2;
                if (row < 0 || row >= side || column < 0 || column >= side) continue;
                *sum += in[((image * channels + c) * side + row) * side + column] *
                        weights[((filter * channels + c) * size + i) * size + j];
            }
}
