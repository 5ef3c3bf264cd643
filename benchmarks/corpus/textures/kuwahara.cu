// A painterly filter after Kuwahara: an ellipse that follows the local edges is cut into eight sectors, and a pixel
// takes the mean colours of those that vary least. With MIRROR, opposite samples share their weights.
struct Sector { float sum[3], squares[3], weight; };

__device__ __forceinline__ void gather(Sector (&sectors)[8], const float (&w)[8], int turn, int rgb) {
#pragma unroll
    for (int k = 0; k < 8; k++) {
        Sector& s = sectors[(k + turn) % 8];
        s.weight += w[k];
        for (int c = 0; c < 3; c++) {
            float value = rgb >> 8 * c & 255;
            s.sum[c] += w[k] * value, s.squares[c] += w[k] * (value * value);
        }
    }
}

extern "C" __global__ void kuwahara(cudaTextureObject_t picture, cudaTextureObject_t angles,
                                    cudaTextureObject_t anisotropy, unsigned* out, int width, float radius) {
    int px = blockIdx.x * blockDim.x + threadIdx.x, py = blockIdx.y * blockDim.y + threadIdx.y;
    float x = px + 0.5f, y = py + 0.5f, phi = tex2D<float>(angles, x, y), stretch = 1 + tex2D<float>(anisotropy, x, y);
    float a = radius * stretch, b = radius / stretch, cs = __cosf(phi), sn = __sinf(phi), ia = 1 / a, ib = 1 / b;
    int reach_x = sqrtf(a * a * cs * cs + b * b * sn * sn), reach_y = sqrtf(a * a * sn * sn + b * b * cs * cs);
    Sector sectors[8] = {};
    for (int j = MIRROR ? 0 : -reach_y; j <= reach_y; j++)
        for (int i = MIRROR && j == 0 ? 0 : -reach_x; i <= reach_x; i++) {
            float u = (cs * i + sn * j) * ia, v = (cs * j - sn * i) * ib, r2 = u * u + v * v;
            if (r2 > 1) continue;
            float p = 0.7071f * (u + v), q = 0.7071f * (v - u), along[4] = {u, p, v, q}, w[8], total = 0;
#pragma unroll
            for (int k = 0; k < 8; k++) {
                float side = along[(k + 2) % 4];
                float z = fmaxf(0, (k < 4 ? 1 : -1) * along[k % 4] + 0.33f - 3.8f * side * side);
                total += w[k] = z * z;
            }
            float scale = __fdividef(__expf(-3.125f * r2), total);
            for (int k = 0; k < 8; k++) w[k] *= scale;
            gather(sectors, w, 0, tex2D<int>(picture, x + i, y + j));
            if (MIRROR && (i || j)) gather(sectors, w, 4, tex2D<int>(picture, x - i, y - j));
        }
    float colour[3] = {}, total = 0;
#pragma unroll
    for (int k = 0; k < 8; k++) {
        float mean[3], variance = 0, inverse = 1 / sectors[k].weight;
        for (int c = 0; c < 3; c++) {
            mean[c] = sectors[k].sum[c] * inverse;
            variance += fabsf(sectors[k].squares[c] * inverse - mean[c] * mean[c]);
        }
        float trust = 1 / (1 + __powf(variance * (1.0f / 255), 4));
        for (int c = 0; c < 3; c++) colour[c] += trust * mean[c];
        total += trust;
    }
    unsigned rgba = 255u << 24;
    for (int c = 0; c < 3; c++) rgba |= min(255, (int)(colour[c] / total + 0.5f)) << 8 * c;
    out[py * width + px] = rgba;
}
