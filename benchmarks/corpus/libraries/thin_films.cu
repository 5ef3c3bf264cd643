// The reflectance of a stack of absorbing films at each wavelength and angle, in Thrust's complex numbers.
#include <thrust/complex.h>

using Complex = thrust::complex<REAL>;

extern "C" __global__ void thin_films(const Complex* __restrict__ indices, const REAL* __restrict__ depths, REAL* reflectance, int layers) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    REAL wavenumber = 8 + REAL(at % 512) / 64, sine = REAL(at / 512) / 600;
    Complex r = 0, below = 1;
    for (int layer = 0; layer < layers; layer++) {
        Complex normal = thrust::sqrt(indices[layer] * indices[layer] - sine * sine);
        Complex fresnel = (normal - below) / (normal + below);
        r = (fresnel + r) / (REAL(1) + fresnel * r) * thrust::exp(Complex(0, 2 * wavenumber * depths[layer]) * normal);
        below = normal;
    }
    reflectance[at] = thrust::norm(r);
}
