// A warpgroup multiplies, writes shared memory and computes, one after another. How far do an SM's warpgroups overlap these?
#include "../asynchronous/hopper.h"

__global__ void __launch_bounds__(128) warpgroup_phases(const unsigned *halves, float *out, int trips) {
    for (int i = threadIdx.x; i < 6144; i += 128) ((unsigned *)pool)[i] = halves[i];
    publish();
    __syncthreads();
    unsigned at = shared(pool);
    float d[32] = {}, own[8] = {}, factor = __uint_as_float(halves[threadIdx.x]);
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        begin_products();
#pragma unroll
        for (int i = 0; i < 4; i++) product(d, tile(at + i * 32), tile(at + 8192 + i * 32));
        end_products();
        await_products<0>();
#pragma unroll
        for (int i = 0; i < STORES; i++)
            asm volatile("st.volatile.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(at + 16384 + i % 4 * 2048 + 16 * threadIdx.x),
                         "f"(own[0]), "f"(own[1]), "f"(own[2]), "f"(own[3]) : "memory");
        __syncthreads();
#pragma unroll
        for (int i = 0; i < STEPS; i++) asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(own[i % 8]) : "f"(factor));
    }
    float sum = 0;
#pragma unroll
    for (int i = 0; i < 32; i++) sum += d[i] + own[i % 8];
    out[blockIdx.x * 128 + threadIdx.x] = sum;
}
