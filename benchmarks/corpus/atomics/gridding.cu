// The spreading step of a non-uniform Fourier transform: each complex sample is added to 8 x 8 cells of a periodic grid, under an
// exponential of a semicircle. LANES threads share a sample. With PAIRED one atomic adds both parts.
constexpr int WIDTH = 8, ACROSS = LANES < WIDTH ? LANES : WIDTH, DOWN = LANES / ACROSS;

__device__ float window(float distance) {
    float z = distance * (2.0f / WIDTH);
    return __expf(2.3f * WIDTH * (sqrtf(fmaxf(1 - z * z, 0)) - 1));
}

extern "C" __global__ void gridding(const float2* __restrict__ places, const float2* __restrict__ samples, float2* grid, int n, int side) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, s = thread / LANES, lane = thread % LANES;
    if (s >= n) return;
    float2 place = places[s], value = samples[s];
    int left = (int)ceilf(place.x - WIDTH / 2) + lane % ACROSS, top = (int)ceilf(place.y - WIDTH / 2) + lane / ACROSS;
    float along[WIDTH / ACROSS];
    for (int k = 0; k < WIDTH / ACROSS; k++) along[k] = window(left + k * ACROSS - place.x);
    for (int j = 0; j < WIDTH; j += DOWN) {
        float down = window(top + j - place.y);
        float2* row = grid + ((top + j) & (side - 1)) * side;
        for (int k = 0; k < WIDTH / ACROSS; k++) {
            float2* cell = row + ((left + k * ACROSS) & (side - 1));
            float weight = down * along[k];
#if PAIRED
            atomicAdd(cell, make_float2(weight * value.x, weight * value.y));
#else
            atomicAdd(&cell->x, weight * value.x), atomicAdd(&cell->y, weight * value.y);
#endif
        }
    }
}
