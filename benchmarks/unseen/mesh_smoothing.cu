// Moves each vertex of a mesh towards its neighbours, the nearer ones weighing more. LANES threads share a vertex.
extern "C" __global__ void mesh_smoothing(const int* __restrict__ first, const int* __restrict__ neighbours,
                                          const float4* __restrict__ places, float4* moved, int n, float step) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, v = min(t / LANES, n - 1);
    float4 p = places[v];
    float x = 0, y = 0, z = 0, weights = 0;
    for (int e = first[v] + t % LANES; e < first[v + 1]; e += LANES) {
        float4 q = places[neighbours[e]];
        float dx = q.x - p.x, dy = q.y - p.y, dz = q.z - p.z, w = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-6f);
        x += w * dx, y += w * dy, z += w * dz, weights += w;
    }
    for (int d = LANES / 2; d; d /= 2) {
        x += __shfl_xor_sync(~0u, x, d), y += __shfl_xor_sync(~0u, y, d);
        z += __shfl_xor_sync(~0u, z, d), weights += __shfl_xor_sync(~0u, weights, d);
    }
    float k = step / weights;
    if (t % LANES == 0 && t / LANES < n) moved[v] = make_float4(p.x + k * x, p.y + k * y, p.z + k * z, p.w);
}
