// A primal-dual step of denoising by total variation, in one pass: a thread works out again the dual vectors of the pixels to its
// left and above. It walks down ROWS rows.
extern "C" __global__ void total_variation(const float* __restrict__ noisy, const float* __restrict__ image,
                                           const float* __restrict__ leading, const float2* __restrict__ dual,
                                           float* __restrict__ next_image, float* __restrict__ next_leading,
                                           float2* __restrict__ next_dual, int n, float sigma, float tau, float fidelity) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    auto ascend = [&](int i, int j) {
        if (i < 0 || j < 0) return make_float2(0, 0);
        float here = leading[j * n + i];
        float2 p = dual[j * n + i];
        p.x += sigma * (leading[j * n + min(i + 1, n - 1)] - here);
        p.y += sigma * (leading[min(j + 1, n - 1) * n + i] - here);
        float shrink = rsqrtf(fmaxf(1, p.x * p.x + p.y * p.y));
        return make_float2(p.x * shrink, p.y * shrink);
    };
    float above = ascend(x, top - 1).y, damping = 1 / (1 + tau * fidelity);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        int y = top + r, at = y * n + x;
        float2 p = ascend(x, y);
        float divergence = p.x - ascend(x - 1, y).x + p.y - above, old = image[at];
        float value = (old + tau * (divergence + fidelity * noisy[at])) * damping;
        next_dual[at] = p, next_image[at] = value, next_leading[at] = 2 * value - old;
        above = p.y;
    }
}
