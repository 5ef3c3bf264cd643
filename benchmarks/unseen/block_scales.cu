// Quantises weights to bytes, with a scale for each 32 of them. LANES threads share those, each with a run of its own.
extern "C" __global__ void block_scales(const float* __restrict__ weights, signed char* __restrict__ bytes, float* __restrict__ scales) {
    constexpr int EACH = 32 / LANES;
    size_t t = blockIdx.x * blockDim.x + threadIdx.x;
    float x[EACH], largest = 1e-12f;
    for (int k = 0; k < EACH; k++) x[k] = weights[t * EACH + k], largest = fmaxf(largest, fabsf(x[k]));
    for (int d = LANES / 2; d; d /= 2) largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, d));
    float inverse = 127 / largest;
    for (int k = 0; k < EACH; k++) bytes[t * EACH + k] = __float2int_rn(x[k] * inverse);
    if (t % LANES == 0) scales[t / LANES] = largest / 127;
}
