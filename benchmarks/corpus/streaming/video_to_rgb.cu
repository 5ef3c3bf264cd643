// Converts NV12 video frames to RGBA. A thread takes PIXELS pixels of a row.
struct alignas(PIXELS) Bytes { unsigned char at[PIXELS]; };
struct alignas(PIXELS == 2 ? 8 : 16) Colours { unsigned at[PIXELS]; };
__device__ unsigned level(int fixed) { return min(max(fixed >> 8, 0), 255); }

extern "C" __global__ void video_to_rgb(const Bytes* __restrict__ luma, const Bytes* __restrict__ chroma, Colours* __restrict__ out, int pitch, int h) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, row = blockIdx.z * h + y;
    if (x >= pitch || y >= h) return;
    Bytes l = luma[row * pitch + x], c = chroma[row / 2 * pitch + x];
    Colours rgba;
    for (int k = 0; k < PIXELS; k++) {
        int grey = 298 * (l.at[k] - 16) + 128, u = c.at[k & ~1] - 128, v = c.at[k | 1] - 128;
        rgba.at[k] = level(grey + 409 * v) | level(grey - 100 * u - 208 * v) << 8 | level(grey + 516 * u) << 16 | 255u << 24;
    }
    out[row * pitch + x] = rgba;
}
