// Hyperspectral unmixing: multiplicative updates of each pixel's shares of 32 materials, h *= (v / (h W')) W, by
// mma.sync. A warp keeps 16 * TM pixels' shares in registers, and the ratios go straight from one product to the next.
#include <cuda_fp16.h>
constexpr int BANDS = 224, MATERIALS = 32;

__device__ __forceinline__ void mma(float (&d)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

template <bool TURNED> __device__ __forceinline__ uint4 fragments(const __half* row) {
    unsigned at = __cvta_generic_to_shared(row);
    uint4 r;
    if (TURNED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(at));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w) : "r"(at));
    return r;
}

__device__ __forceinline__ float2 unpack(unsigned v) { return __half22float2(reinterpret_cast<__half2&>(v)); }
__device__ __forceinline__ unsigned pack(float x, float y) {
    __half2 v = __floats2half2_rn(x, y);
    return reinterpret_cast<unsigned&>(v);
}

extern "C" __global__ void __launch_bounds__(256)
spectral_unmixing(const unsigned* __restrict__ cube, const uint4* __restrict__ spectra,
                  const unsigned* __restrict__ shares, unsigned* __restrict__ out, int rounds) {
    __shared__ __align__(16) __half w[BANDS][MATERIALS + PAD];
    for (int i = threadIdx.x; i < BANDS * 4; i += blockDim.x)
        *reinterpret_cast<uint4*>(&w[i / 4][i % 4 * 8]) = spectra[i];
    __syncthreads();
    int lane = threadIdx.x % 32, top = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 16 * TM + lane / 4;
    auto at = [&](int m, int e, int width, int left) {
        return ((top + 16 * m + e % 2 * 8) * width + left + e / 2 * 8) / 2 + lane % 4;
    };
    unsigned h[TM][2][4];
#pragma unroll
    for (int i = 0; i < TM * 8; i++) h[i / 8][i / 4 % 2][i % 4] = shares[at(i / 8, i % 4, MATERIALS, i / 4 % 2 * 16)];
    for (int round = 0; round < rounds; round++) {
        float factor[TM][4][4] = {};
#pragma unroll 2
        for (int band = 0; band < BANDS; band += 16) {
            uint4 forward[2], back[2];
            for (int j = 0; j < 2; j++) {
                forward[j] = fragments<false>(&w[band + 8 * j + lane % 8][lane / 8 * 8]);
                back[j] = fragments<true>(&w[band + lane % 16][16 * j + lane / 16 * 8]);
            }
#pragma unroll
            for (int m = 0; m < TM; m++) {
                float model[2][4] = {};
                unsigned ratio[4];
                for (int j = 0; j < 2; j++) {
                    mma(model[j], h[m][0], forward[j].x, forward[j].y);
                    mma(model[j], h[m][1], forward[j].z, forward[j].w);
                }
                for (int e = 0; e < 4; e++) {
                    float2 v = unpack(cube[at(m, e, BANDS, band)]);
                    const float* guess = model[e / 2] + e % 2 * 2;
                    ratio[e] = pack(__fdividef(v.x, guess[0] + 1e-4f), __fdividef(v.y, guess[1] + 1e-4f));
                }
                for (int j = 0; j < 2; j++) {
                    mma(factor[m][2 * j], ratio, back[j].x, back[j].y);
                    mma(factor[m][2 * j + 1], ratio, back[j].z, back[j].w);
                }
            }
        }
#pragma unroll
        for (int i = 0; i < TM * 8; i++) {
            unsigned& share = h[i / 8][i / 4 % 2][i % 4];
            const float* f = factor[i / 8][i / 2 % 4] + i % 2 * 2;
            share = pack(unpack(share).x * f[0], unpack(share).y * f[1]);
        }
    }
#pragma unroll
    for (int i = 0; i < TM * 8; i++) out[at(i / 8, i % 4, MATERIALS, i / 4 % 2 * 16)] = h[i / 8][i / 4 % 2][i % 4];
}
