// Summed-area tables of tiles of 32 by 32 pixels, for box features: along the rows, then down the columns.
extern "C" __global__ void area_tables(const unsigned char* __restrict__ image, int* __restrict__ sums, int side) {
    __shared__ int tile[32][32 + PAD];
    int lane = threadIdx.x, corner = 32 * (blockIdx.y * side + blockIdx.x);
    auto scanned = [lane](int value) {
        for (int step = 1; step < 32; step *= 2) {
            int before = __shfl_up_sync(~0u, value, step);
            if (lane >= step) value += before;
        }
        return value;
    };
    for (int row = threadIdx.y; row < 32; row += blockDim.y) tile[row][lane] = scanned(image[corner + row * side + lane]);
    __syncthreads();
    for (int column = threadIdx.y; column < 32; column += blockDim.y) tile[lane][column] = scanned(tile[lane][column]);
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += blockDim.y) sums[corner + row * side + lane] = tile[row][lane];
}
