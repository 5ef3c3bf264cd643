// Snow that slides to lower neighbours where the surface is steeper than it can hold. A thread walks down ROWS rows.
__device__ float slid(float from, float to, float depth) { return fminf(0.125f * depth, 0.1f * fmaxf(from - to - 0.6f, 0)); }

extern "C" __global__ void snow_slides(const float* __restrict__ ground, const float* __restrict__ snow, float* __restrict__ next, int pitch) {
    int at = ((blockIdx.y * blockDim.y + threadIdx.y) * ROWS + 1) * pitch + blockIdx.x * blockDim.x + threadIdx.x + 32;
    for (int row = 0; row < ROWS; row++, at += pitch) {
        float depth = snow[at], top = ground[at] + depth, change = 0;
        for (int dy = -1; dy <= 1; dy++)
            for (int dx = -1; dx <= 1; dx++) {
                if (!dx && !dy) continue;
                float other_depth = snow[at + dy * pitch + dx], other_top = ground[at + dy * pitch + dx] + other_depth;
                change += slid(other_top, top, other_depth) - slid(top, other_top, depth);
            }
        next[at] = depth + change;
    }
}
