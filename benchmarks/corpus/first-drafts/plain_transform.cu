// Fourier's transform by its definition: with angles that grow large, with reduced ones, or by complex exponentials.
#include <cuda/std/complex>

typedef cuda::std::complex<T> Complex;

extern "C" __global__ void plain_transform(const Complex* x, Complex* spectrum, int n) {
    int k = blockIdx.x * blockDim.x + threadIdx.x;
    Complex sum = 0;
    for (int j = 0; j < n; j++) {
        T angle = T(-6.283185307179586) * (FORM == 0 ? k * j : k * j % n) / n;
        sum += x[j] * (FORM == 2 ? exp(Complex(0, angle)) : Complex(cos(angle), sin(angle)));
    }
    spectrum[k] = sum;
}
