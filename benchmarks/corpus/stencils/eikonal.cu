// Seismic travel times by fast sweeping: Godunov's update of the plane i + j + k = level, for many shots. A thread
// takes SHOTS of them. A SKEWED volume is stored by such planes.
__device__ int place(int i, int j, int k, int n) { return ((SKEWED ? (i + j + k) % n : k) * n + j) * n + i; }

__device__ void order(float& a, float& b) {
    if (a > b) {
        float t = a;
        a = b, b = t;
    }
}

extern "C" __global__ void eikonal(float* times, const float* slowness, int n, int level, float spacing) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y * blockDim.y + threadIdx.y, k = level - i - j;
    if (i < 1 || j < 1 || k < 1 || i > n - 2 || j > n - 2 || k > n - 2) return;
    float h = spacing * slowness[place(i, j, k, n)];
    for (int s = 0; s < SHOTS; s++) {
        float* t = times + (size_t)(blockIdx.z * SHOTS + s) * n * n * n;
        float a = fminf(t[place(i - 1, j, k, n)], t[place(i + 1, j, k, n)]);
        float b = fminf(t[place(i, j - 1, k, n)], t[place(i, j + 1, k, n)]);
        float c = fminf(t[place(i, j, k - 1, n)], t[place(i, j, k + 1, n)]);
        order(a, b), order(b, c), order(a, b);
        float arrival = a + h;
        if (arrival > b) {
            arrival = 0.5f * (a + b + sqrtf(2 * h * h - (a - b) * (a - b)));
            if (arrival > c) {
                float sum = a + b + c;
                arrival = (sum + sqrtf(sum * sum - 3 * (a * a + b * b + c * c - h * h))) / 3;
            }
        }
        t[place(i, j, k, n)] = fminf(t[place(i, j, k, n)], arrival);
    }
}
