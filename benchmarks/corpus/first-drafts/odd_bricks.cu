// Heat flow with a varying conductivity, in blocks of any shape, with x or z as the contiguous axis.
extern "C" __global__ void odd_bricks(const double* u, const double* k, double* next, int n, int swapped) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < 1 || y < 1 || z < 1 || x > n - 2 || y > n - 2 || z > n - 2) return;
    int i = swapped ? (x * n + y) * n + z : (z * n + y) * n + x;
    next[i] = u[i] + k[i] * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - n * n] + u[i + n * n] - 6 * u[i]);
}
