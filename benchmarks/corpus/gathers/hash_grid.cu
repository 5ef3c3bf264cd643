// The multiresolution encoding of a neural field: at each of 16 levels a point blends the features at its cell's eight corners, which
// coarse levels store densely and fine ones hash. A thread takes LEVELS levels, and writes by point or (PLANAR) by level.
#include <cuda_fp16.h>
constexpr unsigned ENTRIES = 1 << 19;

extern "C" __global__ void hash_grid(const float* __restrict__ points, const half2* __restrict__ tables, half2* __restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float p[3] = {points[3 * i], points[3 * i + 1], points[3 * i + 2]};
    for (int l = 0; l < LEVELS; l++) {
        int level = blockIdx.y * LEVELS + l;
        float scale = 16 * exp2f(level * (7.0f / 15)) - 1, within[3];
        unsigned side = (unsigned)ceilf(scale) + 2, cell[3];
        for (int a = 0; a < 3; a++) {
            float place = p[a] * scale + 0.5f;
            cell[a] = place, within[a] = place - cell[a];
        }
        float2 sum = {0, 0};
#pragma unroll
        for (int corner = 0; corner < 8; corner++) {
            unsigned x = cell[0] + (corner & 1), y = cell[1] + (corner >> 1 & 1), z = cell[2] + (corner >> 2);
            unsigned slot = side <= 80 ? (z * side + y) * side + x : x ^ y * 2654435761u ^ z * 805459861u;
            float weight = 1;
            for (int a = 0; a < 3; a++) weight *= corner >> a & 1 ? within[a] : 1 - within[a];
            float2 feature = __half22float2(tables[level * ENTRIES + slot % ENTRIES]);
            sum.x += weight * feature.x, sum.y += weight * feature.y;
        }
        out[PLANAR ? level * n + i : i * 16 + level] = __float22half2_rn(sum);
    }
}
