// Log-likelihoods of 64-wide frames under a mixture of full-covariance Gaussians. A warp keeps 16 * TILES frames in
// registers, whitens them by each component's triangular factor with mma, and sums the squares into a log-sum-exp.
constexpr int PITCH = 36;

extern "C" __global__ void __launch_bounds__(32 * WARPS)
mixture_scores(const unsigned* __restrict__ frames, const uint4* __restrict__ factors,
               const float2* __restrict__ offsets, const float* __restrict__ priors, float* __restrict__ scores,
               int components) {
    __shared__ __align__(16) unsigned factor[64][PITCH];
    int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4, first = (blockIdx.x * WARPS + threadIdx.x / 32) * 16 * TILES + g;
    unsigned a[TILES][4][4];
    float top[2 * TILES], total[2 * TILES] = {};
#pragma unroll
    for (int i = 0; i < 16 * TILES; i++)
        a[i / 16][i / 4 % 4][i % 4] = frames[(first + i / 16 * 16 + i % 2 * 8) * 32 + i / 2 % 8 * 4 + t];
    for (int r = 0; r < 2 * TILES; r++) top[r] = -1e30f;
    for (int c = 0; c < components; c++) {
        for (int i = threadIdx.x; i < 512; i += 32 * WARPS)
            *reinterpret_cast<uint4*>(&factor[i / 8][i % 8 * 4]) = factors[c * 512 + i];
        __syncthreads();
        float squares[2 * TILES] = {};
#pragma unroll
        for (int n = 0; n < 8; n++) {
            float2 offset = offsets[c * 32 + n * 4 + t];
#pragma unroll
            for (int m = 0; m < TILES; m++) {
                float d[4] = {offset.x, offset.y, offset.x, offset.y};
#pragma unroll
                for (int k = 0; k <= n / 2; k++)
                    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
                        "{%0,%1,%2,%3};"
                        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                        : "r"(a[m][k][0]), "r"(a[m][k][1]), "r"(a[m][k][2]), "r"(a[m][k][3]),
                          "r"(factor[8 * n + g][8 * k + t]), "r"(factor[8 * n + g][8 * k + 4 + t]));
                for (int i = 0; i < 4; i++) squares[2 * m + i / 2] += d[i] * d[i];
            }
        }
#pragma unroll
        for (int r = 0; r < 2 * TILES; r++) {
            for (int d = 1; d < 4; d *= 2) squares[r] += __shfl_xor_sync(~0u, squares[r], d);
            float score = priors[c] - 0.5f * squares[r], high = fmaxf(top[r], score);
            total[r] = total[r] * __expf(top[r] - high) + __expf(score - high), top[r] = high;
        }
        __syncthreads();
    }
    if (t == 0)
        for (int r = 0; r < 2 * TILES; r++) scores[first + 8 * r] = top[r] + __logf(total[r]);
}
