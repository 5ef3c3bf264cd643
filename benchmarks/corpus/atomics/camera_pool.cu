// Lifts camera features into a bird's-eye grid: each pixel adds its features, weighed by the chance of each depth, to the cell
// that lies there. A thread takes VEC channels of RUN pixels in a column, and merges those that share a cell.
constexpr int CHANNELS = 64, DEPTHS = 56, HEIGHT = 16, WIDTH = 44;
struct alignas(4 * VEC) Pack { float value[VEC]; };

__device__ void add(float* to, const Pack& sum) {
#if VEC == 4
    atomicAdd((float4*)to, make_float4(sum.value[0], sum.value[1], sum.value[2], sum.value[3]));
#else
    for (int v = 0; v < VEC; v++) atomicAdd(to + v, sum.value[v]);
#endif
}

extern "C" __global__ void camera_pool(const Pack* __restrict__ features, const float* __restrict__ chances,
                                       const int* __restrict__ cells, float* grid) {
    constexpr int LANES = CHANNELS / VEC, RUNS = HEIGHT / RUN;
    int t = blockIdx.x * blockDim.x + threadIdx.x, lane = t % LANES, x = t / LANES % WIDTH;
    int top = t / (LANES * WIDTH) % RUNS * RUN, plane = t / (LANES * WIDTH * RUNS), image = plane / DEPTHS, open = -1;
    Pack sum = {};
    for (int y = top; y < top + RUN; y++) {
        int point = (plane * HEIGHT + y) * WIDTH + x, cell = cells[point];
        if (cell < 0) continue;
        if (cell != open) {
            if (open >= 0) add(grid + open * CHANNELS + lane * VEC, sum);
            open = cell, sum = Pack{};
        }
        Pack feature = features[((image * HEIGHT + y) * WIDTH + x) * LANES + lane];
        float chance = chances[point];
        for (int v = 0; v < VEC; v++) sum.value[v] += chance * feature.value[v];
    }
    if (open >= 0) add(grid + open * CHANNELS + lane * VEC, sum);
}
