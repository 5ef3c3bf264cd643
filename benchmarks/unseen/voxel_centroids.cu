// Thins a lidar sweep: adds each point to the sums of its voxel, which lie together or (PLANAR) in four planes.
extern "C" __global__ void voxel_centroids(const float4* __restrict__ points, float* sums, int side) {
    for (int k = 0; k < EACH; k++) {
        float4 p = points[(blockIdx.x * EACH + k) * blockDim.x + threadIdx.x];
        int voxel = (min(int(p.z * 8), 7) * side + min(int(p.y * side), side - 1)) * side + min(int(p.x * side), side - 1);
        float* to = sums + (PLANAR ? voxel : 4 * voxel);
        int step = PLANAR ? 8 * side * side : 1;
        atomicAdd(to, p.x), atomicAdd(to + step, p.y), atomicAdd(to + 2 * step, p.z), atomicAdd(to + 3 * step, 1);
    }
}
