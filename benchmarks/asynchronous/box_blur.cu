// A blur of 3 x 3 pixels. One tensor copy brings a tile with its border, and another takes the result away.
#include "hopper.h"

constexpr int PITCH = WIDTH + 8, IN_BYTES = 4 * PITCH * (HEIGHT + 2), OUT = (IN_BYTES + 127) / 128 * 128;

__global__ void box_blur(MAP image, MAP blurred) {
    float *in = (float *)pool, *out = (float *)(pool + OUT);
    unsigned full = shared(out + WIDTH * HEIGHT);
    if (threadIdx.x == 0) {
        init(full, 1);
        publish();
        expect(full, IN_BYTES);
        load_box(shared(in), image, blockIdx.x * WIDTH - 4, blockIdx.y * HEIGHT - 1, full);
    }
    __syncthreads();
    wait(full, 0);
    for (int i = threadIdx.x; i < WIDTH * HEIGHT; i += blockDim.x) {
        float sum = 0, *corner = in + i / WIDTH * PITCH + i % WIDTH + 3;
#pragma unroll
        for (int j = 0; j < 9; j++) sum += corner[j / 3 * PITCH + j % 3];
        out[i] = sum * (1.f / 9);
    }
    publish();
    __syncthreads();
    if (threadIdx.x == 0) store_box(blurred, blockIdx.x * WIDTH, blockIdx.y * HEIGHT, shared(out));
}
