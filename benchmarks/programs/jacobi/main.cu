// Relaxes a heated plate until the largest change is small.
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

__global__ void relax(const float* in, float* out, int* largest, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float change = 0;
    if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
        float next = 0.25f * (in[y * n + x - 1] + in[y * n + x + 1] + in[(y - 1) * n + x] + in[(y + 1) * n + x]);
        change = fabsf(next - in[y * n + x]);
        out[y * n + x] = next;
    }
    for (int d = 16; d; d /= 2) change = fmaxf(change, __shfl_xor_sync(~0u, change, d));
    if (threadIdx.x == 0 && change > 0.01f) atomicMax(largest, __float_as_int(change));
}

int main() {
    const int n = 1536;
    std::vector<float> plate(n * n);
    for (int x = 0; x < n; x++) plate[x] = 100;
    float *a, *b, change;
    int *largest, steps = 0;
    cudaMalloc(&a, 4 * n * n), cudaMalloc(&b, 4 * n * n), cudaMalloc(&largest, 4);
    cudaMemcpy(a, plate.data(), 4 * n * n, cudaMemcpyHostToDevice);
    cudaMemcpy(b, a, 4 * n * n, cudaMemcpyDeviceToDevice);
    do {
        cudaMemset(largest, 0, 4);
        relax<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(a, b, largest, n);
        cudaMemcpy(&change, largest, 4, cudaMemcpyDeviceToHost);
        std::swap(a, b), steps++;
    } while (change > 0.5f);
    printf("%d steps, last change %.5f\n", steps, change);
}
