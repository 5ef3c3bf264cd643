// Cryo-electron microscopy: cuts central slices from the twice-padded half spectrum of a map, trilinearly, and sums
// their weighted squared differences from four shifts of a particle's image. A block takes VIEWS orientations.
constexpr int SHIFTS = 4;

__device__ __forceinline__ float trilinear(cudaTextureObject_t volume, float x, float y, float z) {
    float x0 = floorf(x), y0 = floorf(y), z0 = floorf(z), edge[4];
    for (int k = 0; k < 4; k++) {
        float a = tex3D<float>(volume, x0 + 0.5f, y0 + k % 2 + 0.5f, z0 + k / 2 + 0.5f);
        edge[k] = a + (x - x0) * (tex3D<float>(volume, x0 + 1.5f, y0 + k % 2 + 0.5f, z0 + k / 2 + 0.5f) - a);
    }
    float front = edge[0] + (y - y0) * (edge[1] - edge[0]), back = edge[2] + (y - y0) * (edge[3] - edge[2]);
    return front + (z - z0) * (back - front);
}

extern "C" __global__ void __launch_bounds__(THREADS)
fourier_slices(cudaTextureObject_t real, cudaTextureObject_t imag, const float* eulers, const float2* images,
               const float* weights, float* diff2, int box) {
    __shared__ float axes[VIEWS][6], partial[THREADS / 32][VIEWS * SHIFTS];
    int tid = threadIdx.x, across = box / 2 + 1, pixels = across * box;
    if (tid < VIEWS) {
        const float* angle = eulers + 3 * (blockIdx.x * VIEWS + tid);
        float sa, ca, sb, cb, sg, cg, *e = axes[tid];
        sincosf(angle[0], &sa, &ca), sincosf(angle[1], &sb, &cb), sincosf(angle[2], &sg, &cg);
        e[0] = cg * cb * ca - sg * sa, e[1] = cg * cb * sa + sg * ca, e[2] = -cg * sb;
        e[3] = -sg * cb * ca - cg * sa, e[4] = cg * ca - sg * cb * sa, e[5] = sg * sb;
    }
    __syncthreads();
    float sums[VIEWS * SHIFTS] = {};
    for (int pixel = tid; pixel < pixels; pixel += THREADS) {
        int x = pixel % across, y = pixel / across;
        if (y > box / 2) y -= box;
        if (4 * (x * x + y * y) > box * box) continue;
#pragma unroll
        for (int v = 0; v < VIEWS; v++) {
            const float* e = axes[v];
            float xp = 2 * (e[0] * x + e[3] * y), sign = xp < 0 ? -1 : 1;
            float yp = sign * 2 * (e[1] * x + e[4] * y) + box + 1, zp = sign * 2 * (e[2] * x + e[5] * y) + box + 1;
            float re = trilinear(real, sign * xp, yp, zp), im = sign * trilinear(imag, sign * xp, yp, zp);
            for (int s = 0; s < SHIFTS; s++) {
                float2 seen = images[s * pixels + pixel];
                sums[v * SHIFTS + s] +=
                    weights[pixel] * ((re - seen.x) * (re - seen.x) + (im - seen.y) * (im - seen.y));
            }
        }
    }
#pragma unroll
    for (int k = 0; k < VIEWS * SHIFTS; k++) {
        for (int d = 16; d > 0; d /= 2) sums[k] += __shfl_down_sync(~0u, sums[k], d);
        if (tid % 32 == 0) partial[tid / 32][k] = sums[k];
    }
    __syncthreads();
    if (tid < VIEWS * SHIFTS) {
        float total = 0;
        for (int w = 0; w < THREADS / 32; w++) total += partial[w][tid];
        diff2[blockIdx.x * VIEWS * SHIFTS + tid] = total / 2;
    }
}
