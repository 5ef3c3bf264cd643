// A round of PatchMatch for image editing: a pixel tries its own match, those of four pixels `jump` away, and three at
// random, on 5 x 5 patches. It may HOLD its own patch in registers, and give a candidate up EARLY, after any row.
extern "C" __global__ void __launch_bounds__(256)
patch_match(cudaTextureObject_t target, cudaTextureObject_t source, const short2* __restrict__ offsets,
            short2* __restrict__ improved, unsigned* __restrict__ errors, int width, int height, int jump) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    auto texel = [](cudaTextureObject_t image, int u, int v, int k) -> unsigned {
        return tex2D<int>(image, u + (k % 5 - 1.5f), v + (k / 5 - 1.5f));
    };
    unsigned own[25], least = ~0u, state = (y * width + x) * 2654435761u + jump;
#pragma unroll
    for (int k = 0; k < 25; k++) own[k] = HOLD ? texel(target, x, y, k) : 0;
    int best_u = x, best_v = y;
#pragma unroll 1
    for (int trial = 0; trial < 8; trial++) {
        int u, v;
        if (trial < 5) {
            int nx = min(max(x + jump * ((trial == 1) - (trial == 2)), 0), width - 1);
            int ny = min(max(y + jump * ((trial == 3) - (trial == 4)), 0), height - 1);
            short2 offset = offsets[ny * width + nx];
            u = x + offset.x, v = y + offset.y;
        } else {
            int radius = 64 >> 2 * (trial - 5);
            state = (state ^ state >> 15) * 2246822519u + 1;
            u = best_u + (state >> 8 & (2 * radius - 1)) - radius;
            v = best_v + (state >> 20 & (2 * radius - 1)) - radius;
        }
        u = min(max(u, 2), width - 3), v = min(max(v, 2), height - 3);
        if (trial > 0 && u == best_u && v == best_v) continue;
        unsigned error = 0;
#pragma unroll
        for (int k = 0; k < 25; k++) {
            unsigned difference = __vabsdiffu4(HOLD ? own[k] : texel(target, x, y, k), texel(source, u, v, k));
            error = __dp4a(difference, difference, error);
            if (EARLY && k % 5 == 4 && error >= least) break;
        }
        if (error < least) least = error, best_u = u, best_v = v;
    }
    improved[y * width + x] = make_short2(best_u - x, best_v - y);
    errors[y * width + x] = least;
}
