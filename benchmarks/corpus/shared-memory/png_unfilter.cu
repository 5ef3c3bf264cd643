// Undoes PNG's row filters on RGBA tiles of 128 x 64, along a wavefront: each row is RUN pixels behind the one above.
// LANES threads share a row's four channels.
constexpr int WIDTH = 128, HEIGHT = 64, CHANNELS = 4 / LANES;

__device__ __forceinline__ int predict(int filter, int left, int up, int corner) {
    if (filter == 4) {
        int a = abs(up - corner), b = abs(left - corner), c = abs(left + up - 2 * corner);
        return a <= b && a <= c ? left : b <= c ? up : corner;
    }
    return filter == 3 ? (left + up) / 2 : filter == 2 ? up : filter == 1 ? left : 0;
}

extern "C" __global__ void png_unfilter(const unsigned* filtered, const unsigned char* filters, unsigned* pixels) {
    __shared__ unsigned tile[HEIGHT][WIDTH + PAD];
    size_t base = (size_t)blockIdx.x * WIDTH * HEIGHT;
    for (int i = threadIdx.x; i < WIDTH * HEIGHT; i += HEIGHT * LANES) tile[i / WIDTH][i % WIDTH] = filtered[base + i];
    int y = threadIdx.x / LANES, lane = threadIdx.x % LANES, filter = filters[blockIdx.x * HEIGHT + y];
    auto load = [&](int row, int x) { return LANES == 1 ? tile[row][x] : ((unsigned char*)&tile[row][x])[lane]; };
    int left[CHANNELS] = {}, corner[CHANNELS] = {};
    __syncthreads();
    for (int wave = 0; wave < WIDTH / RUN + HEIGHT - 1; wave++) {
        int first = (wave - y) * RUN;
        if (first >= 0 && first < WIDTH)
#pragma unroll
            for (int k = 0; k < RUN; k++) {
                unsigned raw = load(y, first + k), above = y ? load(y - 1, first + k) : 0, done = 0;
#pragma unroll
                for (int c = 0; c < CHANNELS; c++) {
                    int up = above >> 8 * c & 255;
                    left[c] = ((raw >> 8 * c) + predict(filter, left[c], up, corner[c])) & 255;
                    corner[c] = up, done |= left[c] << 8 * c;
                }
                if (LANES == 1) tile[y][first + k] = done;
                else ((unsigned char*)&tile[y][first + k])[lane] = done;
            }
        __syncthreads();
    }
    for (int i = threadIdx.x; i < WIDTH * HEIGHT; i += HEIGHT * LANES) pixels[base + i] = tile[i / WIDTH][i % WIDTH];
}
