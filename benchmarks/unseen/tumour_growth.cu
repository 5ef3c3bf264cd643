// A step of Fisher's equation in a brain: cells spread at each voxel's own rate and multiply. A thread climbs SLICES slices.
extern "C" __global__ void tumour_growth(const T* __restrict__ cells, const T* __restrict__ rates, T* __restrict__ next, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    for (int z = blockIdx.z * SLICES; z < (blockIdx.z + 1) * SLICES; z++) {
        int at = (z * n + y) * n + x;
        int sides[] = {x > 0 ? -1 : 0, x < n - 1, y > 0 ? -n : 0, y < n - 1 ? n : 0, z > 0 ? -n * n : 0, z < n - 1 ? n * n : 0};
        T here = cells[at], rate = rates[at], inflow = 0;
        for (int side : sides) inflow += (rate + rates[at + side]) * (cells[at + side] - here);
        next[at] = here + T(0.05) * inflow + T(0.012) * here * (1 - here);
    }
}
