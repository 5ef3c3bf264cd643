// Static timing of a chip, one level of gates: the latest rise and fall and their slews, over each gate's inputs, by
// interpolation in its library's 8 x 8 tables. LANES threads share the inputs. Axes are searched in turn or by BISECT.
__device__ __forceinline__ int locate(const float* __restrict__ axis, float v, float& share) {
    int k = 0;
#if BISECT
    for (int d = 4; d > 0; d /= 2) k += axis[k + d] <= v ? d : 0;
    k = min(k, 6);
#else
    while (k < 6 && axis[k + 1] <= v) k++;
#endif
    share = (v - axis[k]) / (axis[k + 1] - axis[k]);
    return k;
}

__device__ __forceinline__ float2 mix(float2 a, float2 b, float t) {
    return {a.x + t * (b.x - a.x), a.y + t * (b.y - a.y)};
}

extern "C" __global__ void arrival_times(const int* __restrict__ first, const int* __restrict__ drivers,
                                         const short* __restrict__ kinds, const float* __restrict__ loads,
                                         const float* __restrict__ axes, const float2* __restrict__ tables,
                                         const float4* __restrict__ earlier, float4* __restrict__ out) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, gate = id / LANES;
    float load = loads[gate], worst[4] = {};
    for (int arc = first[gate] + id % LANES; arc < first[gate + 1]; arc += LANES) {
        float4 in = earlier[drivers[arc]];
        int kind = kinds[arc];
        if (kind & 1) in = {in.z, in.w, in.x, in.y};  // Odd kinds invert.
        float u, v;
        int column = locate(axes + 16 * kind + 8, load, u);
#pragma unroll
        for (int edge = 0; edge < 2; edge++) {
            int row = locate(axes + 16 * kind, edge ? in.w : in.y, v);
            const float2* t = tables + (2 * kind + edge) * 64 + 8 * row + column;
            float2 found = mix(mix(t[0], t[1], u), mix(t[8], t[9], u), v);
            worst[2 * edge] = fmaxf(worst[2 * edge], (edge ? in.z : in.x) + found.x);
            worst[2 * edge + 1] = fmaxf(worst[2 * edge + 1], found.y);
        }
    }
    for (int d = LANES / 2; d > 0; d /= 2)
        for (int k = 0; k < 4; k++) worst[k] = fmaxf(worst[k], __shfl_xor_sync(~0u, worst[k], d));
    if (id % LANES == 0) out[gate] = {worst[0], worst[1], worst[2], worst[3]};
}
