// Squares long integers again and again by the school method, keeping the middle half, with a fixed or a given length.
#include <cuda/std/type_traits>

typedef cuda::std::conditional_t<sizeof(LIMB) == 4, size_t, unsigned __int128> Wide;

extern "C" __global__ void long_products(const LIMB* in, LIMB* out, int given, int times) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, limbs = ROLLED ? given : LIMBS;
    LIMB x[LIMBS], product[2 * LIMBS];
    for (int i = 0; i < limbs; i++) x[i] = in[t * limbs + i];
    for (int time = 0; time < times; time++) {
        for (int i = 0; i < limbs; i++) product[i] = 0;
        for (int i = 0; i < limbs; i++) {
            Wide carry = 0;
            for (int j = 0; j < limbs; j++) {
                carry += (Wide)x[i] * x[j] + product[i + j];
                product[i + j] = carry, carry >>= 8 * sizeof(LIMB);
            }
            product[i + limbs] = carry;
        }
        for (int i = 0; i < limbs; i++) x[i] = product[i + limbs / 2];
    }
    for (int i = 0; i < limbs; i++) out[t * limbs + i] = x[i];
}
