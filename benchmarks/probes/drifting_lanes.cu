// A loop of heavy work in which some lanes take a detour. SHAPE is what they do there: go back to the top (0 and 1,
// which compile alike); spin on an atomic; spin on a volatile load; call a function; or leave two loops at once.
__device__ __forceinline__ float heavy(float x) {
#pragma unroll
    for (int k = 0; k < 100; k++) x = x * x + 0.25f;
    return x;
}

__device__ __noinline__ float light(float x) { return x * 0.5f; }

extern "C" __global__ void drifting_lanes(const int* draws, float* out, unsigned* words, int percent, int trips) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, used = 0;
    auto detour = [&] {
        const int* draw = draws + (t + 1031 * used++) % 65536;
        return (SHAPE == 1 || SHAPE == 3 ? *(const volatile int*)draw : *draw) < percent;
    };
    float x = t;
    int trip = 0;
#pragma unroll 1
    while (trip < trips) {
        if (SHAPE <= 1 && detour()) {
            x += 1;
            continue;
        }
        if (SHAPE == 2)
            while (detour() && atomicCAS(words + t, 1, 0) == 0) x += 1;
        if (SHAPE == 3)
            while (detour()) x += 1;
        if (SHAPE == 4 && detour()) x = light(x);
        if (SHAPE == 5) {
            for (int a = 0; a < trips; a++)
                for (int b = 0; b < percent / 20 + 1; b++)
                    if (!detour()) goto found;
            x = 0;
        }
    found:
        x = heavy(x), trip++;
    }
    out[t] = x;
}
