// The mean, variance, least and greatest of each short row, by CUB's reductions in parts of a warp.
#include <cub/warp/warp_reduce.cuh>

extern "C" __global__ void row_moments(const float* __restrict__ table, float4* out, int columns) {
    using Reduce = cub::WarpReduce<float, LANES>;
    __shared__ Reduce::TempStorage room[1024 / LANES];
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
    float sum = 0, squares = 0, least = 1e30f, greatest = -1e30f;
    for (int k = lane; k < columns; k += LANES) {
        float x = table[row * columns + k];
        sum += x, squares += x * x, least = fminf(least, x), greatest = fmaxf(greatest, x);
    }
    Reduce reduce(room[threadIdx.x / LANES]);
    sum = reduce.Sum(sum), squares = reduce.Sum(squares);
    least = reduce.Reduce(least, cuda::minimum<>()), greatest = reduce.Reduce(greatest, cuda::maximum<>());
    if (lane == 0) out[row] = {sum / columns, (squares - sum * sum / columns) / columns, least, greatest};
}
