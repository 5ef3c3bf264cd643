// A support vector machine with a Gaussian kernel scores samples of 64 features, by mma.sync. A warp holds 16 * TILES samples in
// registers, and the block streams CHUNK support vectors through shared memory. `terms` has each one's squared norm and weight.
constexpr int WORDS = 32, PITCH = WORDS + 4;

__device__ void multiply(float (&d)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

extern "C" __global__ void support_vectors(const unsigned* __restrict__ samples, const float* __restrict__ norms,
                                           const uint4* __restrict__ vectors, const float2* __restrict__ terms,
                                           float* __restrict__ scores, int count, float gamma) {
    __shared__ __align__(16) unsigned staged[CHUNK * PITCH];
    __shared__ float2 term[CHUNK];
    int group = threadIdx.x % 32 / 4, part = threadIdx.x % 4, first = (blockIdx.x * blockDim.x + threadIdx.x) / 32 * 16 * TILES + group;
    unsigned a[TILES][4][4];
    float norm[TILES][2], sum[TILES][2] = {};
#pragma unroll
    for (int t = 0; t < TILES; t++) {
        for (int k = 0; k < 4; k++)
            for (int r = 0; r < 4; r++) a[t][k][r] = samples[(first + 16 * t + r % 2 * 8) * WORDS + 8 * k + r / 2 * 4 + part];
        for (int h = 0; h < 2; h++) norm[t][h] = norms[first + 16 * t + 8 * h];
    }
    for (int start = 0; start < count; start += CHUNK) {
        for (int i = threadIdx.x; i < CHUNK * 8; i += blockDim.x) *(uint4*)&staged[i / 8 * PITCH + i % 8 * 4] = vectors[start * 8 + i];
        for (int i = threadIdx.x; i < CHUNK; i += blockDim.x) term[i] = terms[start + i];
        __syncthreads();
#pragma unroll 2
        for (int v = 0; v < CHUNK; v += 8) {
            float dots[TILES][4] = {};
#pragma unroll
            for (int k = 0; k < 4; k++) {
                const unsigned* b = &staged[(v + group) * PITCH + 8 * k + part];
                for (int t = 0; t < TILES; t++) multiply(dots[t], a[t][k], b[0], b[4]);
            }
#pragma unroll
            for (int r = 0; r < 4; r++) {
                float2 other = term[v + 2 * part + r % 2];
                for (int t = 0; t < TILES; t++) sum[t][r / 2] += other.y * __expf(gamma * (2 * dots[t][r] - norm[t][r / 2] - other.x));
            }
        }
        __syncthreads();
    }
#pragma unroll
    for (int t = 0; t < TILES; t++)
        for (int h = 0; h < 2; h++) {
            float total = sum[t][h] + __shfl_xor_sync(0xffffffffu, sum[t][h], 1);
            total += __shfl_xor_sync(0xffffffffu, total, 2);
            if (part == 0) scores[first + 16 * t + 8 * h] = total;
        }
}
