// Fetches that hit in L1, from a texture of DIMENSIONS. Four lanes start at a random place and lie (dx, dy, dz) texels apart.
#include "common.h"

extern "C" __global__ void quads(cudaTextureObject_t image, float* out, int dx, int dy, int dz, int side) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, place = mixed(t / 4) >> 8, lane = t % 4;
    int x = place % 8 + lane * dx, y = place / 8 % 8 + lane * dy, z = place / 64 % 2 + lane * dz;
    float u = x + 0.5f, v = y + 0.5f, w = z + 0.5f, sum = 0;
#pragma unroll 4
    for (int k = 0; k < 32; k++, x++, u += side > 0 ? 0.25f : 0) {
        T texel = DIMENSIONS == 1 ? tex1Dfetch<T>(image, x) : DIMENSIONS == 2 ? tex2D<T>(image, u, v) : tex3D<T>(image, u, v, w);
        sum += sizeof(T) < 4 ? __int_as_float(*(unsigned char*)&texel) : 0;
        for (int c = 0; c < sizeof(T) / 4; c++) sum += ((float*)&texel)[c];
    }
    if (sum == -1) *out = sum;
}
