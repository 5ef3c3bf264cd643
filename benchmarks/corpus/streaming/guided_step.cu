// A video diffusion sampler's step: classifier-free guidance on two predicted flows, a clamped estimate of the clean
// latent, and DPM-Solver++'s update of second order, with both copies of the next input. Loads are VEC elements wide.
#include <cuda_bf16.h>
#include <cstdint>

template <typename scalar_t> struct alignas(sizeof(scalar_t) * VEC) aligned_vector { scalar_t val[VEC]; };

template <typename scalar_t> __device__ inline aligned_vector<scalar_t> load(const scalar_t* from, int64_t i) {
    return *reinterpret_cast<const aligned_vector<scalar_t>*>(from + i);
}

template <typename scalar_t> __device__ inline void store(scalar_t* to, int64_t i, const aligned_vector<scalar_t>& v) {
    *reinterpret_cast<aligned_vector<scalar_t>*>(to + i) = v;
}

extern "C" __global__ void guided_step(const __nv_bfloat16* flows, const float* latent, const float* last_clean,
                                       float* next_latent, float* clean, __nv_bfloat16* model_input, int64_t numel,
                                       float guidance, float sigma, float keep, float gain, float ratio) {
    const int64_t stride = static_cast<int64_t>(gridDim.x) * blockDim.x * VEC;
    for (int64_t i = (static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x) * VEC; i < numel; i += stride) {
        const auto plain = load(flows, i), prompted = load(flows, numel + i);
        auto x = load(latent, i), x0 = load(last_clean, i);
        aligned_vector<__nv_bfloat16> rounded;
#pragma unroll
        for (int j = 0; j < VEC; j++) {
            const float u = __bfloat162float(plain.val[j]), v = u + guidance * (__bfloat162float(prompted.val[j]) - u);
            const float estimate = fminf(fmaxf(x.val[j] - sigma * v, -6.f), 6.f);
            x.val[j] = keep * x.val[j] + gain * (estimate + ratio * (estimate - x0.val[j]));
            x0.val[j] = estimate, rounded.val[j] = __float2bfloat16(x.val[j]);
        }
        store(next_latent, i, x), store(clean, i, x0);
        store(model_input, i, rounded), store(model_input, numel + i, rounded);
    }
}
