// Conjugate gradients. The matrix is a struct in device memory that holds pointers.
#include <cstdio>
#include <vector>

struct Matrix { int rows, *starts, *columns; double* values; };

__global__ void multiply(const Matrix* a, const double* x, double* y) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= a->rows) return;
    double sum = 0;
    for (int k = a->starts[row]; k < a->starts[row + 1]; k++) sum += a->values[k] * x[a->columns[k]];
    y[row] = sum;
}

__global__ void dot(const double* x, const double* y, double* total, int n) {
    extern __shared__ double part[];
    double sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) sum += x[i] * y[i];
    part[threadIdx.x] = sum;
    for (int half = blockDim.x / 2; __syncthreads(), half; half /= 2)
        if (threadIdx.x < half) part[threadIdx.x] += part[threadIdx.x + half];
    if (threadIdx.x == 0) atomicAdd(total, part[0]);
}

__global__ void blend(double* y, double keep, const double* x, double add) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = keep * y[i] + add * x[i];
}

template <class T> T* upload(const std::vector<T>& values) {
    T* on_device;
    cudaMalloc(&on_device, sizeof(T) * values.size());
    cudaMemcpy(on_device, values.data(), sizeof(T) * values.size(), cudaMemcpyHostToDevice);
    return on_device;
}

int main() {
    const int side = 1024, n = side * side;
    std::vector<int> starts{0}, columns;
    std::vector<double> values, right(n), zeros(n);
    for (int i = 0; i < n; i++) {
        for (int j : {i - side, i - 1, i, i + 1, i + side})
            if (j >= 0 && j < n) columns.push_back(j), values.push_back(j == i ? 5 : -1);
        starts.push_back(columns.size()), right[i] = i % 13 - 6;
    }
    Matrix* a = upload<Matrix>({{n, upload(starts), upload(columns), upload(values)}});
    double *x = upload(zeros), *r = upload(right), *p = upload(right), *q = upload(zeros), *total = upload<double>({0});
    auto product = [&](double* u, double* v) {
        double sum;
        cudaMemset(total, 0, 8);
        dot<<<512, 256, 2048>>>(u, v, total, n);
        cudaMemcpy(&sum, total, 8, cudaMemcpyDeviceToHost);
        return sum;
    };
    int steps = 0;
    for (double rr = product(r, r), before; rr > 1e-4; steps++) {
        multiply<<<n / 256, 256>>>(a, p, q);
        double alpha = rr / product(p, q);
        blend<<<n / 256, 256>>>(x, 1, p, alpha);
        blend<<<n / 256, 256>>>(r, 1, q, -alpha);
        before = rr, rr = product(r, r);
        blend<<<n / 256, 256>>>(p, rr / before, r, 1);
    }
    printf("%d steps, |x|^2 = %.2f\n", steps, product(x, x));
}
