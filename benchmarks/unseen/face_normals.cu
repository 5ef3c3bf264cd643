// Each triangle's normal and area, in a mesh whose corners are numbered nearly in order. Vertices have WORDS floats.
struct alignas(WORDS == 4 ? 16 : 4) Vertex {
    float at[WORDS];
};

extern "C" __global__ void face_normals(const Vertex* __restrict__ vertices, const int* __restrict__ corners, float4* __restrict__ normals) {
    for (int k = 0; k < EACH; k++) {
        int face = (blockIdx.x * EACH + k) * blockDim.x + threadIdx.x;
        Vertex a = vertices[corners[3 * face]], b = vertices[corners[3 * face + 1]], c = vertices[corners[3 * face + 2]];
        float u[3], v[3];
        for (int d = 0; d < 3; d++) u[d] = b.at[d] - a.at[d], v[d] = c.at[d] - a.at[d];
        float x = u[1] * v[2] - u[2] * v[1], y = u[2] * v[0] - u[0] * v[2], z = u[0] * v[1] - u[1] * v[0];
        float square = x * x + y * y + z * z + 1e-20f, scale = rsqrtf(square);
        normals[face] = {x * scale, y * scale, z * scale, square * scale / 2};
    }
}
