// Denoising by non-local means: a pixel averages those within `reach`, each weighed by how alike their 3 x 3 patches are. The
// image has a border of 8 pixels. A thread makes ROWS pixels of a column, from global memory or from a STAGED tile.
constexpr int BORDER = 8;

extern "C" __global__ void nonlocal_means(const float* __restrict__ image, float* __restrict__ out, int width, int reach, float sharpness) {
    extern __shared__ float tile[];
    int left = blockIdx.x * blockDim.x, top = blockIdx.y * blockDim.y * ROWS, pitch = width + 2 * BORDER, halo = reach + 1;
    const float* corner = image + (top + BORDER) * pitch + left + BORDER;
    int tile_width = blockDim.x + 2 * halo, tile_height = blockDim.y * ROWS + 2 * halo, x = threadIdx.x, y = threadIdx.y * ROWS;
    if (STAGED) {
        for (int j = threadIdx.y; j < tile_height; j += blockDim.y)
            for (int i = threadIdx.x; i < tile_width; i += blockDim.x) tile[j * tile_width + i] = corner[(j - halo) * pitch + i - halo];
        __syncthreads();
    }
    auto pixel = [&](int i, int j) { return STAGED ? tile[(y + j + halo) * tile_width + x + i + halo] : corner[(y + j) * pitch + x + i]; };
    float own[ROWS + 2][3], sum[ROWS] = {}, weights[ROWS] = {};
    for (int j = 0; j < ROWS + 2; j++)
        for (int i = 0; i < 3; i++) own[j][i] = pixel(i - 1, j - 1);
    for (int dy = -reach; dy <= reach; dy++)
        for (int dx = -reach; dx <= reach; dx++) {
            float line[ROWS + 2] = {};
#pragma unroll
            for (int j = 0; j < ROWS + 2; j++)
                for (int i = 0; i < 3; i++) {
                    float difference = pixel(dx + i - 1, dy + j - 1) - own[j][i];
                    line[j] += difference * difference;
                }
#pragma unroll
            for (int r = 0; r < ROWS; r++) {
                float weight = __expf(-sharpness * (line[r] + line[r + 1] + line[r + 2]));
                sum[r] += weight * pixel(dx, dy + r), weights[r] += weight;
            }
        }
    for (int r = 0; r < ROWS; r++) out[(top + y + r) * width + left + x] = sum[r] / weights[r];
}
