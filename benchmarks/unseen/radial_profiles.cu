// Resamples a batch of diffraction patterns in polar coordinates, and sums each ring. Lanes go round it, or (OUTWARD) across.
extern "C" __global__ void radial_profiles(cudaTextureObject_t patterns, float* profiles, int side, int angles) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, ring = OUTWARD ? thread : thread / 32, pattern = blockIdx.y;
    float x = pattern % 8 * side + side / 2, y = pattern / 8 * side + side / 2, sum = 0;
#pragma unroll 4
    for (int a = OUTWARD ? 0 : thread % 32; a < angles; a += OUTWARD ? 1 : 32) {
        float sine, cosine;
        __sincosf(6.2831853f * a / angles, &sine, &cosine);
        sum += tex2D<float>(patterns, x + ring * cosine, y + ring * sine);
    }
    for (int d = OUTWARD ? 0 : 16; d > 0; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
    if (OUTWARD || thread % 32 == 0) profiles[pattern * side / 2 + ring] = sum / angles;
}
