// The rate and the latency of wgmma, and how much arithmetic it lets run beside it.
#include "../asynchronous/hopper.h"

__global__ void __launch_bounds__(256) warpgroup_products(const unsigned *halves, float *out, int trips) {
    for (int i = threadIdx.x; i < 10240; i += blockDim.x) ((unsigned *)pool)[i] = halves[i];
    publish();
    __syncthreads();
    unsigned a = halves[threadIdx.x], at = shared(pool);
    float d[N / 2] = {}, own[4] = {1, 2, 3, __uint_as_float(a)}, factor = __uint_as_float(a);
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        begin_products();
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (IN_REGISTERS) product(d, a, tile(at + 8192 + i % 4 * 32));
            else product(d, tile(at + i % 4 * 32), tile(at + 8192 + i % 4 * 32));
        end_products();
#pragma unroll
        for (int i = 0; i < BESIDE; i++) asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(own[i % 4]) : "f"(factor));
        await_products<IN_FLIGHT>();
    }
    await_products<0>();
    float sum = own[0] + own[1] + own[2] + own[3];
#pragma unroll
    for (int i = 0; i < N / 2; i++) sum += d[i];
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
