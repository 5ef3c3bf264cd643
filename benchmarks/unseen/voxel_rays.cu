// A depth picture of a sparse grid of voxels: each ray steps from cell to cell until it meets a full one or leaves.
extern "C" __global__ void voxel_rays(const unsigned char* __restrict__ full, float* __restrict__ depth, int side, int width) {
    int px = blockIdx.x * blockDim.x + threadIdx.x, py = blockIdx.y * blockDim.y + threadIdx.y;
    float dx = (px + 0.5f) / width - 0.5f, dy = (py + 0.5f) / width - 0.5f;
    int x = side / 2, y = side / 2, z = 0, sx = dx > 0 ? 1 : -1, sy = dy > 0 ? 1 : -1;
    float ax = fabsf(1 / dx), ay = fabsf(1 / dy), tx = ax / 2, ty = ay / 2, tz = 0.5f, t = 0;
    while ((unsigned)x < side && (unsigned)y < side && z < side) {
        if (z > side / 4 && full[(z * side + y) * side + x]) break;
        t = fminf(tx, fminf(ty, tz));
        if (t == tx) x += sx, tx += ax;
        else if (t == ty) y += sy, ty += ay;
        else z++, tz += 1;
    }
    depth[py * width + px] = t;
}
