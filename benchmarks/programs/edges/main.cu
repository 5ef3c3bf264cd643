// Finds the edges of an image through a texture and pitched memory, and lists them with CUB.
#include <cub/cub.cuh>

#include <cstdio>
#include <vector>

__constant__ float weights[25];

__global__ void blur(cudaTextureObject_t image, float* out, size_t pitch) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < 25; k++) sum += weights[k] * tex2D<float>(image, x + k % 5 - 2, y + k / 5 - 2);
    ((float*)((char*)out + y * pitch))[x] = sum;
}

__global__ void slope(const float* in, int row, int* strength, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    bool inside = x > 0 && y > 0 && x < width - 1 && y < height - 1;
    const float* at = in + y * row + x;
    strength[y * width + x] = inside ? int(fabsf(at[1] - at[-1]) + fabsf(at[row] - at[-row])) : 0;
}

struct Strong { __device__ bool operator()(int strength) const { return strength > 60; } };

int main() {
    const int width = 2400, height = 1600;
    std::vector<float> pixels(width * height), kernel(25, 1 / 32.0f);
    for (int i = 0; i < width * height; i++) pixels[i] = (i % width / 37 + i / width / 53) % 3 * 100;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource{cudaResourceTypeArray};
    cudaMallocArray(&resource.res.array.array, &format, width, height);
    cudaMemcpy2DToArray(resource.res.array.array, 0, 0, pixels.data(), 4 * width, 4 * width, height, cudaMemcpyHostToDevice);
    cudaTextureDesc reading{{cudaAddressModeClamp, cudaAddressModeClamp}};
    cudaTextureObject_t image;
    cudaCreateTextureObject(&image, &resource, &reading, nullptr);
    cudaMemcpyToSymbol(weights, kernel.data(), 100);
    float* blurred;
    int *strength, *strong, *count, found;
    size_t pitch, bytes;
    void* scratch;
    cudaMallocPitch(&blurred, &pitch, 4 * width, height);
    cudaMalloc(&strength, 4 * width * height), cudaMalloc(&strong, 4 * width * height), cudaMalloc(&count, 4);
    dim3 grid(width / 32, height / 8), block(32, 8);
    blur<<<grid, block>>>(image, blurred, pitch);
    slope<<<grid, block>>>(blurred, pitch / 4, strength, width, height);
    cub::DeviceSelect::If(nullptr, bytes, strength, strong, count, width * height, Strong());
    cudaMalloc(&scratch, bytes);
    cub::DeviceSelect::If(scratch, bytes, strength, strong, count, width * height, Strong());
    cudaMemcpy(&found, count, 4, cudaMemcpyDeviceToHost);
    printf("%d strong pixels\n", found);
}
