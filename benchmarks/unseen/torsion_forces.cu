// Molecular dynamics' proper dihedrals: a thread works out EACH torsions and adds a force to each one's four atoms,
// as floats or, with FIXED, in 64-bit fixed point so that runs repeat exactly.
__device__ float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ float3 operator*(float s, float3 a) { return {s * a.x, s * a.y, s * a.z}; }
__device__ float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

extern "C" __global__ void __launch_bounds__(512)
torsion_forces(const int4* __restrict__ quads, const unsigned char* __restrict__ types,
               const float2* __restrict__ terms, const float4* __restrict__ places, void* forces, float* energy,
               int atoms, int torsions) {
    auto at = [&](int a) { float4 p = places[a]; return float3{p.x, p.y, p.z}; };
    auto add = [&](int a, float3 f) {
        float v[3] = {f.x, f.y, f.z};
        for (int d = 0; d < 3; d++)
            if (FIXED) atomicAdd((unsigned long long*)forces + d * atoms + a, __float2ll_rn(v[d] * 0x1p32f));
            else atomicAdd((float*)forces + 3 * a + d, v[d]);
    };
    float sum = 0;
#pragma unroll
    for (int e = 0; e < EACH; e++) {
        int t = (blockIdx.x * EACH + e) * blockDim.x + threadIdx.x;
        if (t >= torsions) break;
        int4 q = quads[t];
        float3 ij = at(q.x) - at(q.y), kj = at(q.z) - at(q.y), kl = at(q.z) - at(q.w);
        float3 m = cross(ij, kj), n = cross(kj, kl);
        float axis2 = dot(kj, kj) + 1e-9f, axis = sqrtf(axis2), s, c;
        float angle = atan2f(axis * dot(ij, n), dot(m, n));
        float2 term = terms[types[t]];
        int order = 1 + types[t] % 3;
        __sincosf(order * angle - term.y, &s, &c);
        sum += term.x * (1 + c);
        float slope = -term.x * order * s * axis;
        float3 fi = -slope / (dot(m, m) + 1e-6f) * m, fl = slope / (dot(n, n) + 1e-6f) * n;
        float3 shift = dot(ij, kj) / axis2 * fi - dot(kl, kj) / axis2 * fl;
        add(q.x, fi), add(q.y, shift - fi), add(q.z, -1.0f * fl - shift), add(q.w, fl);
    }
    for (int d = 16; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    if (threadIdx.x % 32 == 0) atomicAdd(energy + blockIdx.x % 256, sum);
}
