// A step of the Lion optimiser: weights and momenta in single precision, gradients and a copy of the weights in bfloat16.
#include <cuda_bf16.h>

template <class T> struct alignas(sizeof(T) * WIDTH) Pack {
    T at[WIDTH];
};

extern "C" __global__ void sign_momentum(Pack<float>* weights, Pack<float>* momenta, const Pack<__nv_bfloat16>* __restrict__ gradients,
                                         Pack<__nv_bfloat16>* copies, int n, float rate) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n / WIDTH; i += gridDim.x * blockDim.x) {
        Pack<float> w = weights[i], m = momenta[i];
        Pack<__nv_bfloat16> g = gradients[i], copy;
        for (int k = 0; k < WIDTH; k++) {
            float gradient = g.at[k];
            w.at[k] -= rate * (copysignf(1, 0.9f * m.at[k] + 0.1f * gradient) + 0.01f * w.at[k]);
            m.at[k] = 0.99f * m.at[k] + 0.01f * gradient;
            copy.at[k] = w.at[k];
        }
        weights[i] = w, momenta[i] = m, copies[i] = copy;
    }
}
