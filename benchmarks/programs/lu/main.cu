// Gaussian elimination, with two launches for each of a shrinking matrix's columns.
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

__global__ void scale(double* a, int n, int k) {
    int row = k + 1 + blockIdx.x * blockDim.x + threadIdx.x;
    if (row < n) a[row * n + k] /= a[k * n + k];
}

__global__ void eliminate(double* a, int n, int k) {
    int column = k + 1 + blockIdx.x * blockDim.x + threadIdx.x, row = k + 1 + blockIdx.y * blockDim.y + threadIdx.y;
    if (row < n && column < n) a[row * n + column] -= a[row * n + k] * a[k * n + column];
}

int main() {
    const int n = 700;
    std::mt19937 random(4);
    std::vector<double> matrix(n * n);
    for (int i = 0; i < n * n; i++) matrix[i] = 0.5 + random() % 1000 / 1e3 + (i % (n + 1) ? 0 : n);
    double *a, log_determinant = 0;
    cudaMalloc(&a, 8 * n * n), cudaMemcpy(a, matrix.data(), 8 * n * n, cudaMemcpyHostToDevice);
    for (int k = 0, left = n - 1; left; k++, left--) {
        scale<<<(left + 127) / 128, 128>>>(a, n, k);
        eliminate<<<dim3((left + 31) / 32, (left + 7) / 8), dim3(32, 8)>>>(a, n, k);
    }
    cudaMemcpy(matrix.data(), a, 8 * n * n, cudaMemcpyDeviceToHost);
    for (int k = 0; k < n; k++) log_determinant += log(matrix[k * n + k]);
    printf("log determinant %.8f\n", log_determinant);
}
