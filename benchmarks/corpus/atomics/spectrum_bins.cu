// The power spectrum of a cube of Fourier modes: sums their squares by the length of their wave vector, in the
// block's own bins or (not PRIVATE) straight into the result.
constexpr int BINS = 256;

extern "C" __global__ void spectrum_bins(const float2* __restrict__ modes, float* power, int n) {
    __shared__ float own[PRIVATE ? BINS : 1];
    for (int b = threadIdx.x; PRIVATE && b < BINS; b += blockDim.x) own[b] = 0;
    if (PRIVATE) __syncthreads();
    int z = blockIdx.y, kz = min(z, n - z);
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < n * n; at += gridDim.x * blockDim.x) {
        int kx = min(at % n, n - at % n), ky = min(at / n, n - at / n);
        float2 mode = modes[(size_t)z * n * n + at];
        int bin = __float2int_rn(sqrtf(kx * kx + ky * ky + kz * kz));
        if (bin < BINS) atomicAdd((PRIVATE ? own : power + BINS * (z % 32)) + bin, mode.x * mode.x + mode.y * mode.y);
    }
    if (!PRIVATE) return;
    __syncthreads();
    for (int b = threadIdx.x; b < BINS; b += blockDim.x)
        if (own[b] > 0) atomicAdd(power + BINS * (z % 32) + b, own[b]);
}
