// A product of matrices with a thread for each multiplication, which adds it atomically. INNER puts the sum's index along x.
extern "C" __global__ void grid_of_atomics(const T* a, const T* b, T* c, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z, j = INNER ? z : x, k = INNER ? x : z;
    atomicAdd(c + i * n + j, a[i * n + k] * b[k * n + j]);
}
