// An ordinary program, whose kernels have the habits that a draft has to read.
#include <cstdio>
#include <cstdlib>
#include "program.h"

#define TILE 16
#ifndef CHUNK
#define CHUNK 128
#endif

__global__ void saxpy(int n, real a, const real* __restrict__ x, real* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}

__global__ void flip(const float* in, float* out, int width) {
    __shared__ float tile[TILE][TILE + 1];
    tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * TILE + threadIdx.y) * width + blockIdx.x * TILE + threadIdx.x];
    __syncthreads();
    out[(blockIdx.x * TILE + threadIdx.y) * width + blockIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

__global__ void reverse(const float* in, float* out) {
    __shared__ float part[CHUNK];
    part[threadIdx.x] = in[blockIdx.x * CHUNK + threadIdx.x];
    __syncthreads();
    out[blockIdx.x * CHUNK + threadIdx.x] = part[CHUNK - 1 - threadIdx.x];
}

namespace image {
__global__ void __launch_bounds__(256) brighten(uchar4* pixels, int rows, int cols, Gain gain) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < cols && y < rows) pixels[y * cols + x].x = pixels[y * cols + x].x * gain.scale + gain.offset;
}
}

template <typename T, int PER_THREAD>
__global__ void total(const T* in, T* out, size_t count) {
    extern __shared__ float partial[];
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    T sum = 0;
    for (int k = 0; k < PER_THREAD; k++, i += gridDim.x * blockDim.x) sum += i < count ? in[i] : 0;
    partial[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x == 0) out[blockIdx.x] = partial[blockDim.x - 1];
}

// Never launched.
__global__ void matvec(const double* a, const double* x, double* y, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    for (int j = 0; j < n; j++) y[row] += a[row * n + j] * x[j];
}

int main(int argc, char** argv) {
    int n = argc > 1 ? atoi(argv[1]) : 1 << 20;
    const int side = 1024, rows = 480, cols = 640;
    size_t bytes = n * sizeof(real);
    real *x, *y;
    uchar4* pixels;
    cudaMalloc((void**)&x, bytes);
    cudaMalloc(&y, bytes);
    cudaMalloc(&pixels, sizeof(uchar4) * rows * cols);

    saxpy<<<(n + 255) / 256, 256>>>(n, 2.0f, x, y);
    dim3 tiles(side / TILE, side / TILE);
    flip<<<tiles, dim3(TILE, TILE)>>>(x, y, side);
    reverse<<<n / CHUNK, CHUNK>>>(x, y);
    dim3 block(16, 16);
    dim3 grid((cols + block.x - 1) / block.x, (unsigned)ceil(rows / (float)block.y));
    image::brighten<<<grid, block>>>(pixels, rows, cols, Gain{1.5f, 3});
    int threads = 128;
    total<float, 4><<<n / 4 / threads, threads, threads * sizeof(float)>>>(x, y, n);
    cudaThreadSynchronize();
    printf("done\n");
}
