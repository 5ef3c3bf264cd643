// Adds two vectors as one would on a CPU: each thread takes a stretch of its own.
extern "C" __global__ void own_chunks(const T* a, const T* b, T* sum, int chunk) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * chunk;
    for (int i = first; i < first + chunk; i++) sum[i] = a[i] + b[i];
}
