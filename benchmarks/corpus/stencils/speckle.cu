// Speckle-reducing anisotropic diffusion of an ultrasound image, in one pass. A pixel needs the coefficients at itself
// and to its south and east, which it works out again or takes from a STAGE in shared memory.
#define PIXEL(i, j) J[min(max(i, 0), rows - 1) * cols + min(max(j, 0), cols - 1)]

__device__ float coefficient(float* J, int i, int j, int rows, int cols, float q0sqr) {
    float Jc = PIXEL(i, j);
    float dN = PIXEL(i - 1, j) - Jc, dS = PIXEL(i + 1, j) - Jc, dW = PIXEL(i, j - 1) - Jc, dE = PIXEL(i, j + 1) - Jc;
    float G2 = (dN * dN + dS * dS + dW * dW + dE * dE) / (Jc * Jc), L = (dN + dS + dW + dE) / Jc;
    float num = 0.5 * G2 - (1.0 / 16.0) * (L * L), den = 1 + 0.25 * L;
    float qsqr = num / (den * den);
    float c = 1.0 / (1.0 + (qsqr - q0sqr) / (q0sqr * (1 + q0sqr)));
    if (c < 0) c = 0;
    else if (c > 1) c = 1;
    return c;
}

extern "C" __global__ void speckle(float* J, float* out, int rows, int cols, float q0sqr, float lambda) {
    int tx = threadIdx.x, ty = threadIdx.y, j = blockIdx.x * BX + tx, i = blockIdx.y * BY + ty;
#if STAGE
    __shared__ float c[BY + 1][BX + 1];
    for (int k = ty * BX + tx; k < (BX + 1) * (BY + 1); k += BX * BY) {
        int y = k / (BX + 1), x = k % (BX + 1);
        c[y][x] = coefficient(J, blockIdx.y * BY + y, blockIdx.x * BX + x, rows, cols, q0sqr);
    }
    __syncthreads();
    float cC = c[ty][tx], cS = c[ty + 1][tx], cE = c[ty][tx + 1];
#else
    float cC = coefficient(J, i, j, rows, cols, q0sqr);
    float cS = coefficient(J, i + 1, j, rows, cols, q0sqr), cE = coefficient(J, i, j + 1, rows, cols, q0sqr);
#endif
    float Jc = J[i * cols + j];
    float D = cC * (PIXEL(i - 1, j) + PIXEL(i, j - 1) - 2 * Jc);
    D += cS * (PIXEL(i + 1, j) - Jc) + cE * (PIXEL(i, j + 1) - Jc);
    out[i * cols + j] = Jc + 0.25 * lambda * D;
}
