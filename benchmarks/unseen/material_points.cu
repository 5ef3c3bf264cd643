// The material point method, from grid to particles: a particle gathers 27 nodes' velocities by quadratic B-splines,
// and moves and deforms with them. LANES threads share a particle; UNROLL is for the loop over planes of nodes.
constexpr int PLANES = UNROLL;

extern "C" __global__ void __launch_bounds__(512)
material_points(const float* __restrict__ places, const float* __restrict__ strain, const float4* __restrict__ nodes,
                float* __restrict__ next, int side, int count, float dt) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, p = id / LANES, lane = id % LANES, base[3];
    float x[3], f[3], v[3] = {}, c[9] = {};
    for (int d = 0; d < 3; d++) {
        x[d] = places[d * count + p];
        base[d] = min(max(int(x[d] - 0.5f), 0), side - 3), f[d] = x[d] - base[d];
    }
    auto weight = [](float r) {
        r = fabsf(r);
        return r < 0.5f ? 0.75f - r * r : 0.5f * (1.5f - r) * (1.5f - r);
    };
#pragma unroll PLANES
    for (int k = 0; k < 3; k++)
#pragma unroll
        for (int j = 0; j < 3; j++)
#pragma unroll
            for (int step = 0; step < (3 + LANES - 1) / LANES; step++) {
                int i = step * LANES + lane;
                if (i >= 3) continue;
                float4 node = nodes[((base[2] + k) * side + base[1] + j) * side + base[0] + i];
                float r[3] = {i - f[0], j - f[1], k - f[2]}, w = weight(r[0]) * weight(r[1]) * weight(r[2]);
                float u[3] = {w * node.x, w * node.y, w * node.z};
                for (int a = 0; a < 3; a++) v[a] += u[a];
                for (int a = 0; a < 9; a++) c[a] += 4 * u[a / 3] * r[a % 3];
            }
    for (int d = LANES / 2; d > 0; d /= 2) {
        for (int a = 0; a < 3; a++) v[a] += __shfl_xor_sync(~0u, v[a], d);
        for (int a = 0; a < 9; a++) c[a] += __shfl_xor_sync(~0u, c[a], d);
    }
    if (lane) return;
    float old[9];
    for (int a = 0; a < 9; a++) old[a] = strain[a * count + p];
    for (int d = 0; d < 3; d++) next[d * count + p] = x[d] + dt * v[d], next[(3 + d) * count + p] = v[d];
#pragma unroll
    for (int a = 0; a < 9; a++) {
        float change = 0;
        for (int b = 0; b < 3; b++) change += c[a / 3 * 3 + b] * old[3 * b + a % 3];
        next[(6 + a) * count + p] = old[a] + dt * change;
    }
}
