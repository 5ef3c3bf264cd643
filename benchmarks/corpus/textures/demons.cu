// Deformable registration of two CT scans by Thirion's demons: a voxel samples the moving scan where its displacement
// points, and is pushed along the mean of both gradients. Air stays put. A thread takes SLICES voxels.
__device__ float voxel(cudaTextureObject_t scan, float x, float y, float z) {
    return tex3D<short>(scan, x + 0.5f, y + 0.5f, z + 0.5f);
}

__device__ float blend(float a, float b, float t) { return a + t * (b - a); }

// The trilinear interpolant's gradient, and then its value.
__device__ float4 sample(cudaTextureObject_t scan, float x, float y, float z) {
    float i = floorf(x), j = floorf(y), k = floorf(z), line[4], slope[4];
    x -= i, y -= j, z -= k;
    for (int c = 0; c < 4; c++) {
        float a = voxel(scan, i, j + c % 2, k + c / 2), b = voxel(scan, i + 1, j + c % 2, k + c / 2);
        line[c] = blend(a, b, x), slope[c] = b - a;
    }
    float front = blend(line[0], line[1], y), back = blend(line[2], line[3], y);
    return make_float4(blend(blend(slope[0], slope[1], y), blend(slope[2], slope[3], y), z),
                       blend(line[1] - line[0], line[3] - line[2], z), back - front, blend(front, back, z));
}

extern "C" __global__ void demons(cudaTextureObject_t fixed, cudaTextureObject_t moving, const float* field,
                                  float* updated, int n, float alpha) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = (blockIdx.z * blockDim.z + threadIdx.z) * SLICES, plane = n * n * n;
    float below = voxel(fixed, x, y, z - 1), here = voxel(fixed, x, y, z);
    for (int s = 0; s < SLICES; s++, z++) {
        int at = (z * n + y) * n + x;
        float above = voxel(fixed, x, y, z + 1), u = field[at], v = field[plane + at], w = field[2 * plane + at];
        if (here > -900) {
            float4 m = sample(moving, x + u, y + v, z + w);
            float gx = 0.5f * m.x + 0.25f * (voxel(fixed, x + 1, y, z) - voxel(fixed, x - 1, y, z));
            float gy = 0.5f * m.y + 0.25f * (voxel(fixed, x, y + 1, z) - voxel(fixed, x, y - 1, z));
            float gz = 0.5f * m.z + 0.25f * (above - below), difference = here - m.w;
            float push = difference / (gx * gx + gy * gy + gz * gz + alpha * difference * difference + 1e-3f);
            u += push * gx, v += push * gy, w += push * gz;
        }
        updated[at] = u, updated[plane + at] = v, updated[2 * plane + at] = w;
        below = here, here = above;
    }
}
