// How far a projectile flies against quadratic drag. Each is followed until it lands, by Euler's steps or with MIDPOINT.
extern "C" __global__ void shell_ranges(const float* __restrict__ speeds, const float* __restrict__ angles, float* ranges) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    float x = 0, y = 0, vx = speeds[t] * __cosf(angles[t]), vy = speeds[t] * __sinf(angles[t]), dt = 0.1f;
    while (y >= 0) {
        float drag = 0.002f * sqrtf(vx * vx + vy * vy), ux = vx, uy = vy;
        if (MIDPOINT) {
            ux -= 0.5f * dt * drag * vx, uy -= 0.5f * dt * (drag * vy + 9.81f);
            drag = 0.002f * sqrtf(ux * ux + uy * uy);
        }
        x += dt * ux, y += dt * uy, vx -= dt * drag * ux, vy -= dt * (drag * uy + 9.81f);
    }
    ranges[t] = x;
}
