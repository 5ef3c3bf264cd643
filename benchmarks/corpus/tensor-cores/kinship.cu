// The lower triangle of a genomic relationship matrix. Genotypes of two bits are loaded WORDS at a time and spread to
// bytes in registers, for the integer mma. A warp makes TILE x TILE pairs of people.
struct alignas(4 * WORDS) Packed {
    unsigned w[WORDS];
};

extern "C" __global__ void __launch_bounds__(128)
kinship(const Packed* __restrict__ genotypes, const float* __restrict__ means, float* __restrict__ out, int people,
        int words) {
    int down = (sqrtf(8.0f * blockIdx.x + 1) - 1) / 2;
    while (down * (down + 1) / 2 > blockIdx.x) down--;
    int across = blockIdx.x - down * (down + 1) / 2, g = threadIdx.x / 4, q = threadIdx.x % 4, pitch = words / WORDS;
    int row = (down * blockDim.z + threadIdx.z) * TILE, column = (across * blockDim.y + threadIdx.y) * TILE;
    if (column > row) return;
    int sum[TILE / 16][TILE / 8][4] = {};
    for (int k = 0; k < pitch; k += 4) {
        Packed a[TILE / 8], b[TILE / 8];
#pragma unroll
        for (int i = 0; i < TILE / 8; i++) {
            a[i] = genotypes[(row + 8 * i + g) * pitch + k + q];
            b[i] = genotypes[(column + 8 * i + g) * pitch + k + q];
        }
#pragma unroll
        for (int s = 0; s < 2 * WORDS; s++) {
            auto bytes = [s](const Packed& p, int half) { return p.w[s / 2] >> (s % 2 * 4 + 2 * half) & 0x03030303; };
#pragma unroll
            for (int i = 0; i < TILE / 16; i++)
#pragma unroll
                for (int j = 0; j < TILE / 8; j++)
                    asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
                        "{%0, %1, %2, %3};"
                        : "+r"(sum[i][j][0]), "+r"(sum[i][j][1]), "+r"(sum[i][j][2]), "+r"(sum[i][j][3])
                        : "r"(bytes(a[2 * i], 0)), "r"(bytes(a[2 * i + 1], 0)), "r"(bytes(a[2 * i], 1)),
                          "r"(bytes(a[2 * i + 1], 1)), "r"(bytes(b[j], 0)), "r"(bytes(b[j], 1)));
        }
    }
    float scale = 1.0f / (16 * words);
#pragma unroll
    for (int i = 0; i < TILE / 8; i++)
#pragma unroll
        for (int j = 0; j < TILE / 8; j++) {
            int r = row + 8 * i + g, c = column + 8 * j + 2 * q;
            *(float2*)(out + (size_t)r * people + c) = {sum[i / 2][j][i % 2 * 2] * scale - means[r] - means[c],
                                                        sum[i / 2][j][i % 2 * 2 + 1] * scale - means[r] - means[c + 1]};
        }
}
