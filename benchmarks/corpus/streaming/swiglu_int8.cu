// The SwiGLU activation, quantised to 8 bits with a scale for each 64 values. A thread takes V values.
#include <cuda_fp16.h>
struct alignas(2 * V) Halves { half at[V]; };
struct alignas(V) Bytes { signed char at[V]; };

extern "C" __global__ void swiglu_int8(const Halves* __restrict__ in, Bytes* __restrict__ out, float* __restrict__ scales, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, pitch = width / V, row = blockIdx.y * pitch;
    Halves gate = in[2 * row + x], up = in[2 * row + pitch + x];
    float value[V], most = 1e-6f;
    for (int k = 0; k < V; k++) {
        float g = gate.at[k];
        value[k] = g / (1 + __expf(-g)) * float(up.at[k]), most = fmaxf(most, fabsf(value[k]));
    }
    for (int d = 32 / V; d; d /= 2) most = fmaxf(most, __shfl_xor_sync(~0u, most, d));
    Bytes packed;
    for (int k = 0; k < V; k++) packed.at[k] = __float2int_rn(value[k] * (127 / most));
    out[row + x] = packed;
    if (x % (64 / V) == 0) scales[(row + x) / (64 / V)] = most / 127;
}
