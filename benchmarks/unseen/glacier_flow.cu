// A step of an ice sheet in the shallow-ice approximation, by Mahaffy's scheme: diffusivities at cell corners come
// from thickness and surface slope. A thread marches down ROWS cells and keeps the row behind it. Grids have a rim.
struct Row { float h[3], s[3]; };

__device__ __forceinline__ float diffusivity(const Row& a, const Row& b, int i, float creep, float slide) {
    float h = 0.25f * (a.h[i] + a.h[i + 1] + b.h[i] + b.h[i + 1]), h3 = h * h * h;
    float sx = 0.5f * (a.s[i + 1] - a.s[i] + b.s[i + 1] - b.s[i]);
    float sy = 0.5f * (b.s[i] - a.s[i] + b.s[i + 1] - a.s[i + 1]);
    return h3 * (creep * h * h + slide) * (sx * sx + sy * sy);
}

extern "C" __global__ void __launch_bounds__(512)
glacier_flow(const float* __restrict__ thickness, const float* __restrict__ bed, const float* __restrict__ snowline,
             float* __restrict__ next, int n, float creep, float slide, float dt) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, top = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS, pitch = n + 2;
    auto load = [&](int y) {
        Row r;
        for (int i = 0; i < 3; i++) r.h[i] = thickness[y * pitch + x + i], r.s[i] = r.h[i] + bed[y * pitch + x + i];
        return r;
    };
    Row up = load(top), here = load(top + 1);
    float nw = diffusivity(up, here, 0, creep, slide), ne = diffusivity(up, here, 1, creep, slide);
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        Row down = load(top + r + 2);
        float sw = diffusivity(here, down, 0, creep, slide), se = diffusivity(here, down, 1, creep, slide);
        float s = here.s[1], flow = (ne + se) * (here.s[2] - s) + (nw + sw) * (here.s[0] - s);
        flow += (nw + ne) * (up.s[1] - s) + (sw + se) * (down.s[1] - s);
        float balance = fminf(0.01f * (s - snowline[(top + r) * n + x]), 2.0f);
        next[(top + r + 1) * pitch + x + 1] = fmaxf(here.h[1] + dt * (0.5f * flow + balance), 0);
        up = here, here = down, nw = sw, ne = se;
    }
}
