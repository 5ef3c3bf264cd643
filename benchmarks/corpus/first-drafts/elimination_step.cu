// One step of Gaussian elimination in a grid for the whole matrix, with a thread for each row, column or element.
extern "C" __global__ void elimination_step(double* a, const double* factors, int n, int k) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (t <= k) return;
    auto update = [&](int i, int j) { a[i * n + j] -= factors[i] * a[k * n + j]; };
    if (FORM == 2 && blockIdx.y > k) update(blockIdx.y, t);
    for (int other = k + 1; other < n && FORM < 2; other++) FORM ? update(other, t) : update(t, other);
}
