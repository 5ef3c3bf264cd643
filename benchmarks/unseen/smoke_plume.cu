// A step of a pollutant's drift and diffusion in a volume. A thread walks up LEVELS levels.
extern "C" __global__ void smoke_plume(const float* __restrict__ now, const float* __restrict__ winds, float* __restrict__ next, int pitch, int plane) {
    int level = blockIdx.z * LEVELS;
    int at = (level + 1) * plane + (blockIdx.y * blockDim.y + threadIdx.y + 1) * pitch + blockIdx.x * blockDim.x + threadIdx.x + 32;
    float below = now[at - plane], here = now[at];
    for (int k = 0; k < LEVELS; k++, at += plane) {
        float above = now[at + plane], west = now[at - 1];
        float spread = west + now[at + 1] + now[at - pitch] + now[at + pitch] + below + above - 6 * here;
        next[at] = here + 0.1f * spread - 0.2f * winds[level + k] * (here - west);
        below = here, here = above;
    }
}
