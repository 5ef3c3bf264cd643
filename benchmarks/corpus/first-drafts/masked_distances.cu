// Distances between rows where a mask allows, through a matrix class; summed in the result, or in a register.
struct Matrix {
    double* data;
    int n;
    __device__ double& operator()(size_t i, size_t j) { return data[i * n + j]; }
};

extern "C" __global__ void masked_distances(Matrix a, Matrix b, Matrix distance, const char* wanted) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= a.n || j >= a.n || !wanted[i * a.n + j]) return;
    double own;
    double& sum = KEPT ? own : distance(i, j);
    sum = 0;
    for (int k = 0; k < a.n; k++) sum += fabs(a(i, k) - b(j, k));
    distance(i, j) = sum / a.n;
}
