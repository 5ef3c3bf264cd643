// The Muon optimiser's orthogonalisation of 64 x 128 blocks of momentum, by Newton and Schulz's quintic iteration. A
// block keeps X, X X' and their polynomial in shared memory as bfloat16, and reads them by ldmatrix.
#include <cuda_bf16.h>

using bf16 = __nv_bfloat16;
using bf162 = __nv_bfloat162;
constexpr int WIDE = 128 + PAD, NARROW = 64 + PAD;

template <bool TURN>
__device__ __forceinline__ void ldmatrix(unsigned (&r)[4], const bf16* p) {
    unsigned at = __cvta_generic_to_shared(p);
    if (TURN)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(at) : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(at) : "memory");
}

// out = alpha a b + beta old, of 64 x N. b is stored K x N if TURN, and otherwise N x K.
template <int N, int K, bool TURN>
__device__ __forceinline__ void product(bf16* out, float alpha, const bf16* a, const bf16* b, float beta,
                                        const bf16* old) {
    constexpr int SPAN = N * 4 / WARPS;
    int lane = threadIdx.x % 32, row = threadIdx.x / 32 % 4 * 16, column = threadIdx.x / 128 * SPAN;
    float sum[SPAN / 8][4] = {};
#pragma unroll UNROLL
    for (int k = 0; k < K; k += 16) {
        unsigned x[4], y[4];
        ldmatrix<false>(x, a + (row + lane % 16) * (K + PAD) + k + lane / 16 * 8);
#pragma unroll
        for (int j = 0; j < SPAN / 8; j++) {
            int n = column + 8 * j + lane / 16 * 8;
            if (j % 2 == 0)
                ldmatrix<TURN>(y, b + (TURN ? (k + lane % 16) * (N + PAD) + n
                                            : (n + lane % 8) * (K + PAD) + k + (lane & 8)));
            asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                "{%0, %1, %2, %3};"
                : "+f"(sum[j][0]), "+f"(sum[j][1]), "+f"(sum[j][2]), "+f"(sum[j][3])
                : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[j % 2 * 2]), "r"(y[j % 2 * 2 + 1]));
        }
    }
    if (TURN) __syncthreads();  // that product is in place
#pragma unroll
    for (int i = 0; i < SPAN / 4; i++) {
        int at = (row + lane / 4 + i % 2 * 8) * (N + PAD) + column + i / 2 * 8 + lane % 4 * 2;
        float2 was = beta != 0 ? __bfloat1622float2(*(const bf162*)(old + at)) : float2{};
        *(bf162*)(out + at) = __floats2bfloat162_rn(alpha * sum[i / 2][i % 2 * 2] + beta * was.x,
                                                    alpha * sum[i / 2][i % 2 * 2 + 1] + beta * was.y);
    }
    __syncthreads();
}

extern "C" __global__ void __launch_bounds__(32 * WARPS)
newton_schulz(const bf162* __restrict__ momentum, const float* __restrict__ norms, uint4* __restrict__ out, int steps) {
    __shared__ __align__(16) bf16 x[64 * WIDE], gram[64 * NARROW], polynomial[64 * NARROW];
    bf162 scale = __float2bfloat162_rn(1 / (norms[blockIdx.x] + 1e-7f));
    for (int i = threadIdx.x; i < 4096; i += 32 * WARPS)
        *(bf162*)(x + i / 64 * WIDE + i % 64 * 2) = __hmul2(momentum[blockIdx.x * 4096 + i], scale);
    __syncthreads();
    for (int step = 0; step < steps; step++) {
        product<64, 128, false>(gram, 1, x, x, 0, gram);
        product<64, 64, false>(polynomial, 2.0315f, gram, gram, -4.775f, gram);
        product<128, 64, true>(x, 1, polynomial, x, 3.4445f, x);
    }
    for (int i = threadIdx.x; i < 1024; i += 32 * WARPS)
        out[blockIdx.x * 1024 + i] = *(uint4*)(x + i / 16 * WIDE + i % 16 * 8);
}
