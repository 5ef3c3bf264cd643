// The fifth-order WENO value at each cell's face, along x or z of a cube. A thread does a RUN of cells along z.
__device__ T square(T x) { return x * x; }

extern "C" __global__ void weno_fluxes(const T* __restrict__ u, T* __restrict__ flux, int n, int step) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    for (int z = blockIdx.z * RUN; z < (blockIdx.z + 1) * RUN; z++) {
        int i = (z * n + y) * n + x;
        const T* p = u + i + 2 * n * n;
        T a = p[-2 * step], b = p[-step], c = p[0], d = p[step], e = p[2 * step], k = T(13) / 12, tiny = T(1e-6);
        T w0 = T(0.1) / square(tiny + k * square(a - 2 * b + c) + square(a - 4 * b + 3 * c) / 4);
        T w1 = T(0.6) / square(tiny + k * square(b - 2 * c + d) + square(b - d) / 4);
        T w2 = T(0.3) / square(tiny + k * square(c - 2 * d + e) + square(3 * c - 4 * d + e) / 4);
        flux[i] = (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) / (6 * (w0 + w1 + w2));
    }
}
