// A soft body: each spring adds its force to both its ends. Forces lie in three planes or in triples.
extern "C" __global__ void springs(const int2* __restrict__ ends, const float* __restrict__ rest,
                                   const float4* __restrict__ position, float* force, int nodes, int edges) {
    for (int e = blockIdx.x * blockDim.x + threadIdx.x; e < edges; e += gridDim.x * blockDim.x) {
        int2 end = ends[e];
        float4 a = position[end.x], b = position[end.y];
        float d[3] = {b.x - a.x, b.y - a.y, b.z - a.z};
        float pull = 50 * (1 - rest[e] * rsqrtf(d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 1e-9f));
        for (int c = 0; c < 3; c++) {
            atomicAdd(&force[PLANAR ? c * nodes + end.x : 3 * end.x + c], pull * d[c]);
            atomicAdd(&force[PLANAR ? c * nodes + end.y : 3 * end.y + c], -pull * d[c]);
        }
    }
}
