// A 3 x 3 convolution layer by Winograd's F(2 x 2, 3 x 3), fused, with filters transformed beforehand. A block takes
// 32 tiles through shared memory, DEPTH channels at a time, and a thread makes FILTERS outputs of one tile.
constexpr int OUTPUTS = FILTERS * WARPS;

extern "C" __global__ void __launch_bounds__(32 * WARPS)
winograd(const float* __restrict__ input, const float* __restrict__ filters, const float* __restrict__ bias,
         float* __restrict__ output, int side, int channels) {
    __shared__ float tiles[DEPTH][16][32];
    __shared__ __align__(16) float weights[DEPTH * 16][OUTPUTS];
    const int lane = threadIdx.x, warp = threadIdx.y, tile = blockIdx.x * 32 + lane;
    const int x0 = tile % (side / 2) * 2, y0 = tile / (side / 2) * 2, k0 = blockIdx.y * OUTPUTS;
    float acc[FILTERS][16] = {};
    for (int c0 = 0; c0 < channels; c0 += DEPTH) {
        for (int c = warp; c < DEPTH; c += WARPS) {
            const float* plane = input + (blockIdx.z * channels + c0 + c) * side * side;
            float t[4][4];
#pragma unroll
            for (int j = 0; j < 4; j++) {
                float d[4];
                for (int i = 0; i < 4; i++) {
                    unsigned x = x0 + j - 1, y = y0 + i - 1;
                    d[i] = x < side && y < side ? plane[y * side + x] : 0;
                }
                t[0][j] = d[0] - d[2], t[1][j] = d[1] + d[2], t[2][j] = d[2] - d[1], t[3][j] = d[1] - d[3];
            }
#pragma unroll
            for (int i = 0; i < 4; i++) {
                tiles[c][4 * i][lane] = t[i][0] - t[i][2], tiles[c][4 * i + 1][lane] = t[i][1] + t[i][2];
                tiles[c][4 * i + 2][lane] = t[i][2] - t[i][1], tiles[c][4 * i + 3][lane] = t[i][1] - t[i][3];
            }
        }
        for (int i = warp * 32 + lane; i < DEPTH * 16 * OUTPUTS; i += 32 * WARPS)
            weights[i / OUTPUTS][i % OUTPUTS] = filters[(c0 * 16 + i / OUTPUTS) * channels + k0 + i % OUTPUTS];
        __syncthreads();
#pragma unroll
        for (int c = 0; c < DEPTH; c++)
#pragma unroll
            for (int e = 0; e < 16; e++)
                for (int f = 0; f < FILTERS; f++)
                    acc[f][e] += tiles[c][e][lane] * weights[c * 16 + e][warp * FILTERS + f];
        __syncthreads();
    }
#pragma unroll
    for (int f = 0; f < FILTERS; f++) {
        const int k = k0 + warp * FILTERS + f;
        const float* m = acc[f];
#pragma unroll
        for (int i = 0; i < 2; i++) {
            float s[4];
            for (int j = 0; j < 4; j++) s[j] = i ? m[4 + j] - m[8 + j] - m[12 + j] : m[j] + m[4 + j] + m[8 + j];
            *(float2*)&output[((blockIdx.z * channels + k) * side + y0 + i) * side + x0] =
                make_float2(fmaxf(s[0] + s[1] + s[2] + bias[k], 0), fmaxf(s[1] - s[2] - s[3] + bias[k], 0));
        }
    }
}
