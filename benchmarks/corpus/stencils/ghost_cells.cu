// The halo exchange of a block-structured flow solver: fills each box's 26 ghost regions from its neighbours. The
// domain is periodic in x and y and has mirror walls in z. Components lie in planes or INTERLEAVED.
struct Level {
    double* data;
    int boxes, cells, ghosts, components;

    __device__ double& operator()(int box, int i, int j, int k, int c) const {
        long side = cells + 2 * ghosts, volume = side * side * side;
        long cell = ((k + ghosts) * side + j + ghosts) * side + i + ghosts;
        return data[INTERLEAVED ? (box * volume + cell) * components + c : (box * components + c) * volume + cell];
    }
};

constexpr int Z_MOMENTUM = 3;

extern "C" __global__ void ghost_cells(const Level u) {
    const int region = blockIdx.y + (blockIdx.y >= 13), box = blockIdx.z, n = u.boxes;
    const int way[3] = {region % 3 - 1, region / 3 % 3 - 1, region / 9 - 1};
    int low[3], extent[3];
    for (int d = 0; d < 3; ++d) {
        low[d] = way[d] < 0 ? -u.ghosts : way[d] * u.cells;
        extent[d] = way[d] ? u.ghosts : u.cells;
    }
    const int x = (box % n + way[0] + n) % n, y = (box / n % n + way[1] + n) % n, z = box / n / n + way[2];
    const bool wall = z < 0 || z == n;
    const int donor = ((wall ? z - way[2] : z) * n + y) * n + x, count = extent[0] * extent[1] * extent[2];
    for (int t = blockIdx.x * blockDim.x + threadIdx.x; t < count * u.components; t += gridDim.x * blockDim.x) {
        const int c = INTERLEAVED ? t % u.components : t / count, cell = INTERLEAVED ? t / u.components : t % count;
        const int i = low[0] + cell % extent[0], j = low[1] + cell / extent[0] % extent[1];
        const int k = low[2] + cell / (extent[0] * extent[1]);
        const int from = !wall ? k - way[2] * u.cells : z < 0 ? -1 - k : 2 * u.cells - 1 - k;
        const double value = u(donor, i - way[0] * u.cells, j - way[1] * u.cells, from, c);
        u(box, i, j, k, c) = wall && c == Z_MOMENTUM ? -value : value;
    }
}
