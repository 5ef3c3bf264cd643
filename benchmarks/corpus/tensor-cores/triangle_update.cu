// Protein folding's triangle update over incoming edges: out[i][j] = sigmoid(gate) * sum of mask[k] a[k][i] b[k][j] in
// each channel, by transposing ldmatrix and mma.sync. PREFETCH loads the next tiles into registers during a product.
#include <cuda_bf16.h>
using bf16 = __nv_bfloat16;
constexpr int TM = BM / 32, TN = BN / 16;

template <int COLS> struct Loader {
    static constexpr int ACROSS = COLS / 8, COUNT = BK * ACROSS / 128;
    struct alignas(16) Eight { __nv_bfloat162 pair[4]; } held[COUNT];
    __device__ void fetch(const bf16* from, int n) {
#pragma unroll
        for (int r = 0; r < COUNT; r++) {
            int i = r * 128 + threadIdx.x;
            *(uint4*)&held[r] = *(const uint4*)(from + i / ACROSS * n + i % ACROSS * 8);
        }
    }
    template <bool masked> __device__ void put(bf16 (*tile)[COLS + 8], const bf16* mask) {
#pragma unroll
        for (int r = 0; r < COUNT; r++) {
            int i = r * 128 + threadIdx.x;
            if (masked)
                for (auto& p : held[r].pair) p = __hmul2(p, __bfloat162bfloat162(mask[i / ACROSS]));
            *(uint4*)&tile[i / ACROSS][i % ACROSS * 8] = *(uint4*)&held[r];
        }
    }
};

__device__ __forceinline__ void load_transposed(unsigned (&r)[4], const bf16* row) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"((unsigned)__cvta_generic_to_shared(row)) : "memory");
}

__device__ __forceinline__ void mma(float (&d)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

extern "C" __global__ void __launch_bounds__(128)
triangle_update(const bf16* __restrict__ a, const bf16* __restrict__ b, const bf16* __restrict__ mask,
                const __nv_bfloat162* __restrict__ gate, __nv_bfloat162* __restrict__ out, int n) {
    __shared__ __align__(16) bf16 sa[BK][BM + 8], sb[BK][BN + 8];
    const int lane = threadIdx.x % 32, wm = threadIdx.x / 64 * (BM / 2), wn = threadIdx.x / 32 % 2 * (BN / 2);
    const int plane = blockIdx.z * n * n;
    a += plane + blockIdx.y * BM, b += plane + blockIdx.x * BN;
    Loader<BM> la;
    Loader<BN> lb;
    float acc[TM][TN][4] = {};
    if (PREFETCH) la.fetch(a, n), lb.fetch(b, n);
    for (int k0 = 0; k0 < n; k0 += BK) {
        if (!PREFETCH) la.fetch(a + k0 * n, n), lb.fetch(b + k0 * n, n);
        la.put<false>(sa, mask + k0), lb.put<true>(sb, mask + k0);
        __syncthreads();
        if (PREFETCH && k0 + BK < n) la.fetch(a + (k0 + BK) * n, n), lb.fetch(b + (k0 + BK) * n, n);
#pragma unroll
        for (int k = 0; k < BK; k += 16) {
            unsigned fa[TM][4], fb[4];
#pragma unroll
            for (int i = 0; i < TM; i++)
                load_transposed(fa[i], &sa[k + lane % 8 + lane / 16 * 8][wm + 16 * i + (lane & 8)]);
#pragma unroll
            for (int j = 0; j < TN; j += 2) {
                load_transposed(fb, &sb[k + lane % 16][wn + 8 * j + lane / 16 * 8]);
#pragma unroll
                for (int i = 0; i < TM; i++)
                    mma(acc[i][j], fa[i], fb[0], fb[1]), mma(acc[i][j + 1], fa[i], fb[2], fb[3]);
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 2 * TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++) {
            int row = blockIdx.y * BM + wm + 8 * i + lane / 4;
            int at = (plane + row * n + blockIdx.x * BN + wn + 8 * j) / 2 + lane % 4;
            float2 g = __bfloat1622float2(gate[at]);
            out[at] = __floats2bfloat162_rn(__fdividef(acc[i / 2][j][i % 2 * 2], 1 + __expf(-g.x)),
                                            __fdividef(acc[i / 2][j][i % 2 * 2 + 1], 1 + __expf(-g.y)));
        }
}
