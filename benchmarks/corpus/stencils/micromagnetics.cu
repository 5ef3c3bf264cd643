// The Landau-Lifshitz torque in a granular magnetic film: exchange with six neighbours, by a symmetric table of
// regions, the interfacial Dzyaloshinskii-Moriya term and anisotropy. A thread takes LAYERS cells of a column.
__device__ float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ float3 operator*(float s, float3 a) { return {s * a.x, s * a.y, s * a.z}; }
__device__ float3 cross(float3 a, float3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

#define LOAD(v, at) make_float3(v[at], v[cells + (at)], v[2 * cells + (at)])
#define SYMMETRIC(a, b) ((a) > (b) ? (a) * ((a) + 1) / 2 + (b) : (b) * ((b) + 1) / 2 + (a))

extern "C" __global__ void micromagnetics(const float* __restrict__ m, const float* __restrict__ stray,
                                          const unsigned char* __restrict__ regions, const float* __restrict__ exchange,
                                          const float4* __restrict__ easy_axes, float* __restrict__ torque, int nx,
                                          int ny, int nz, float chirality, float damping) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, cells = nx * ny * nz;
    for (int layer = 0; layer < LAYERS; layer++) {
        int z = (blockIdx.z * blockDim.z + threadIdx.z) * LAYERS + layer, at = (z * ny + y) * nx + x, own = regions[at];
        float3 result = {};
        if (own) {
            float3 m0 = LOAD(m, at), field = LOAD(stray, at);
#pragma unroll
            for (int side = 0; side < 6; side++) {
                int sign = side % 2 * 2 - 1, i = x + sign * (side < 2), j = y + sign * (side / 2 == 1);
                int k = z + sign * (side > 3);
                if (i < 0 || i >= nx || j < 0 || j >= ny || k < 0 || k >= nz) continue;
                int next = (k * ny + j) * nx + i, other = regions[next];
                if (!other) continue;
                float3 m1 = LOAD(m, next);
                field = field + exchange[SYMMETRIC(own, other)] * (m1 + -1 * m0);
                if (side < 2) field.x += sign * chirality * m1.z, field.z -= sign * chirality * m1.x;
                else if (side < 4) field.y += sign * chirality * m1.z, field.z -= sign * chirality * m1.y;
            }
            float4 u = easy_axes[own];
            field = field + u.w * (u.x * m0.x + u.y * m0.y + u.z * m0.z) * make_float3(u.x, u.y, u.z);
            float3 precession = cross(m0, field);
            result = -1 / (1 + damping * damping) * (precession + damping * cross(m0, precession));
        }
        torque[at] = result.x, torque[cells + at] = result.y, torque[2 * cells + at] = result.z;
    }
}
