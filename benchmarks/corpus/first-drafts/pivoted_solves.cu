// Each thread solves a small system by Gaussian elimination with pivoting, in an array of its own.
extern "C" __global__ void pivoted_solves(const T* systems, T* solutions, int count) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    T a[N][N + 1];
    for (int i = 0; i < N; i++)
        for (int j = 0; j <= N; j++) a[i][j] = systems[(i * (N + 1) + j) * count + t];
    for (int k = 0; k < N; k++) {
        int pivot = k;
        for (int i = k + 1; i < N; i++)
            if (fabs(a[i][k]) > fabs(a[pivot][k])) pivot = i;
        for (int j = k; j <= N; j++) {
            T kept = a[k][j];
            a[k][j] = a[pivot][j], a[pivot][j] = kept;
        }
        for (int i = k + 1; i < N; i++) {
            T factor = a[i][k] / a[k][k];
            for (int j = k + 1; j <= N; j++) a[i][j] -= factor * a[k][j];
        }
    }
    for (int i = N - 1; i >= 0; i--) {
        for (int j = i + 1; j < N; j++) a[i][N] -= a[i][j] * a[j][N];
        solutions[i * count + t] = a[i][N] /= a[i][i];
    }
}
