// An event camera's motion by contrast maximisation: events are turned back by eight guesses of the spin, and add their
// weight and time to four pixels. The FORM of a sum is two floats (0), a vector of them (1) or a half2 (2).
#include <cuda_fp16.h>

constexpr int WIDTH = 640, HEIGHT = 480;
constexpr float FOCAL = 520;
__constant__ float3 spins[8];

struct __align__(8) Event {
    unsigned short x, y, time, polarity;
};

__device__ __forceinline__ void vote(float* images, int pixel, float weight, float time) {
    float* p = images + 2 * pixel;
    if (FORM == 0) atomicAdd(p, weight), atomicAdd(p + 1, weight * time);
    if (FORM == 1) asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(p), "f"(weight), "f"(weight * time));
    if (FORM == 2) atomicAdd((half2*)images + pixel, __floats2half2_rn(weight, weight * time));
}

extern "C" __global__ void event_warp(const Event* __restrict__ events, float* __restrict__ images) {
    const Event e = events[blockIdx.x * blockDim.x + threadIdx.x];
    const float t = e.time / 65536.0f, x = (e.x - WIDTH / 2) / FOCAL, y = (e.y - HEIGHT / 2) / FOCAL;
    for (int g = blockIdx.y * GUESSES; g < (blockIdx.y + 1) * GUESSES; g++) {
        const float3 w = spins[g];
        float zoom = FOCAL / (1 + t * (w.x * y - w.y * x));
        float u = (x + t * (w.y - w.z * y)) * zoom + WIDTH / 2, v = (y + t * (w.z * x - w.x)) * zoom + HEIGHT / 2;
        if (u < 0 || v < 0 || u >= WIDTH - 1 || v >= HEIGHT - 1) continue;
        int pixel = ((2 * g + e.polarity) * HEIGHT + (int)v) * WIDTH + (int)u;
        u -= (int)u, v -= (int)v;
        vote(images, pixel, (1 - u) * (1 - v), t);
        vote(images, pixel + 1, u * (1 - v), t);
        vote(images, pixel + WIDTH, (1 - u) * v, t);
        vote(images, pixel + WIDTH + 1, u * v, t);
    }
}
