// Reinforcement learning: V-trace targets and advantages, from the last step of each rollout back to its first, with
// clipped importance weights. Arrays are time-major, and a thread takes VEC actors.
#include <cuda_bf16.h>

template <typename T>
struct alignas(sizeof(T) * VEC) Vector {
    T v[VEC];
};

template <typename T>
__device__ __forceinline__ Vector<T> load(const T* p) { return *reinterpret_cast<const Vector<T>*>(p); }

using bf16 = __nv_bfloat16;

extern "C" __global__ void v_trace(const bf16* __restrict__ log_target, const bf16* __restrict__ log_behaviour,
                                   const float* __restrict__ rewards, const bf16* __restrict__ values,
                                   const bool* __restrict__ done, float* __restrict__ targets,
                                   float* __restrict__ advantages, int steps, long long actors, float gamma,
                                   float lambda) {
    const long long actor = (static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x) * VEC;
    const auto last = load(values + steps * actors + actor);
    float next_value[VEC];
    Vector<float> target, advantage;
    for (int k = 0; k < VEC; k++) target.v[k] = next_value[k] = __bfloat162float(last.v[k]);
#pragma unroll UNROLL
    for (int t = steps - 1; t >= 0; t--) {
        const long long at = t * actors + actor;
        const auto pi = load(log_target + at), mu = load(log_behaviour + at), estimate = load(values + at);
        const auto reward = load(rewards + at);
        const auto ended = load(done + at);
#pragma unroll
        for (int k = 0; k < VEC; k++) {
            float rho = fminf(1.f, expf(__bfloat162float(pi.v[k]) - __bfloat162float(mu.v[k])));
            float value = __bfloat162float(estimate.v[k]), discount = ended.v[k] ? 0.f : gamma;
            float delta = rho * (reward.v[k] + discount * next_value[k] - value);
            advantage.v[k] = rho * (reward.v[k] + discount * target.v[k] - value);
            target.v[k] = value + delta + discount * lambda * rho * (target.v[k] - next_value[k]);
            next_value[k] = value;
        }
        *reinterpret_cast<Vector<float>*>(targets + at) = target;
        *reinterpret_cast<Vector<float>*>(advantages + at) = advantage;
    }
}
