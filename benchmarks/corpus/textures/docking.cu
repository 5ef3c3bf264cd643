// Molecular docking: LANES threads place a rigid ligand in a pose, and sum its atoms' energies in the receptor's maps,
// which are stacked by atom type in a 3D texture or in global memory. Atoms outside the box pay a penalty.
#define SIDE 64

struct Pose {
    float x, y, z, qw, qx, qy, qz;
};

static __device__ float3 cross(float3 a, float3 b) {
    return make_float3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

extern "C" __global__ void docking(cudaTextureObject_t texture, const float4* __restrict__ maps,
                                   const float4* __restrict__ atoms, const int* __restrict__ types,
                                   const Pose* __restrict__ poses, float* __restrict__ energies, int count,
                                   float spacing) {
    int id = (blockIdx.x * blockDim.x + threadIdx.x) / LANES;
    Pose p = poses[id];
    float norm = rnorm4df(p.qw, p.qx, p.qy, p.qz), w = p.qw * norm, energy = 0.0f;
    float3 axis = make_float3(p.qx * norm, p.qy * norm, p.qz * norm);
    for (int a = threadIdx.x % LANES; a < count; a += LANES) {
        float4 atom = atoms[a];  // the charge is in w
        float3 t = cross(axis, make_float3(atom.x, atom.y, atom.z)), u = cross(axis, t);
        float x = (p.x + atom.x + 2.0f * (w * t.x + u.x)) / spacing;
        float y = (p.y + atom.y + 2.0f * (w * t.y + u.y)) / spacing;
        float z = (p.z + atom.z + 2.0f * (w * t.z + u.z)) / spacing;
        if (!(x >= 0 && y >= 0 && z >= 0 && x < SIDE - 1 && y < SIDE - 1 && z < SIDE - 1)) {
            energy += 100.0f * norm3df(x - SIDE / 2, y - SIDE / 2, z - SIDE / 2);
            continue;
        }
        int i = x, j = y, k = z;
        x -= i, y -= j, z -= k;
        k += types[a] * SIDE;
#pragma unroll
        for (int c = 0; c < 8; c++) {
            int di = c & 1, dj = c >> 1 & 1, dk = c >> 2;
#if TEXTURE
            float4 m = tex3D<float4>(texture, i + di + 0.5f, j + dj + 0.5f, k + dk + 0.5f);
#else
            float4 m = maps[((k + dk) * SIDE + j + dj) * SIDE + i + di];
#endif
            float weight = (di ? x : 1 - x) * (dj ? y : 1 - y) * (dk ? z : 1 - z);
            energy += weight * (m.x + m.y + atom.w * m.z + fabsf(atom.w) * m.w);
        }
    }
    for (int step = LANES / 2; step > 0; step >>= 1) energy += __shfl_xor_sync(0xffffffff, energy, step);
    if (threadIdx.x % LANES == 0) energies[id] = energy;
}
