// Linear blend skinning of a crowd: each vertex is moved by the weighted matrices of some of its figure's bones.
__device__ float apply(float4 row, float4 p) { return row.x * p.x + row.y * p.y + row.z * p.z + row.w; }

extern "C" __global__ void skinning(const float4* __restrict__ rest, const unsigned short* __restrict__ bone,
                                    const float* __restrict__ weight, const float4* __restrict__ pose, float4* __restrict__ out, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        float4 p = rest[i], q = {0, 0, 0, 1};
        for (int k = 0; k < INFLUENCES; k++) {
            const float4* m = pose + 3 * bone[k * n + i];
            float w = weight[k * n + i];
            q.x += w * apply(m[0], p), q.y += w * apply(m[1], p), q.z += w * apply(m[2], p);
        }
        out[i] = q;
    }
}
