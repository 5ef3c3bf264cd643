// A depth image of blended balls above a floor, by marching each ray through their signed distance field.
__constant__ float balls[4 * SHAPES];

extern "C" __global__ void sphere_trace(float* __restrict__ depth, int w, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float u = (x - 0.5f * w) / h, v = (0.5f * h - y) / h, unit = rsqrtf(u * u + v * v + 1), t = 0;
    for (int step = 0; step < 96 && t < 30; step++) {
        float pz = t * unit, px = u * pz, py = v * pz, nearest = py + 1;
        for (int s = 0; s < 4 * SHAPES; s += 4) {
            float dx = px - balls[s], dy = py - balls[s + 1], dz = pz - balls[s + 2];
            float d = sqrtf(dx * dx + dy * dy + dz * dz) - balls[s + 3], blend = fmaxf(0.5f - fabsf(d - nearest), 0);
            nearest = fminf(d, nearest) - 0.5f * blend * blend;
        }
        if (nearest < 1e-3f * t) break;
        t += nearest;
    }
    depth[y * w + x] = t;
}
