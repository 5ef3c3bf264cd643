// A ring of four stages of copies over 16 trips, as a loop or, with UNROLL = 16, written out.
constexpr int TRIPS = 16, AHEAD = 3, STEPS = UNROLL;

extern "C" __global__ void ring(const float4* in, float* out) {
    __shared__ float4 stages[AHEAD + 1][128];
    auto start = [&](int trip) {
        unsigned to = __cvta_generic_to_shared(&stages[trip % (AHEAD + 1)][threadIdx.x]);
        const float4* from = in + (blockIdx.x * (TRIPS + AHEAD) + trip) * 128 + threadIdx.x;
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.commit_group;" ::"r"(to), "l"(from) : "memory");
    };
    for (int trip = 0; trip < AHEAD; trip++) start(trip);
    float sum = 0;
#pragma unroll STEPS
    for (int trip = 0; trip < TRIPS; trip++) {
        asm volatile("cp.async.wait_group %0;" ::"n"(AHEAD - 1) : "memory");
        __syncthreads();
        start(trip + AHEAD);
        sum += stages[trip % (AHEAD + 1)][127 - threadIdx.x].x;
    }
    out[blockIdx.x * 128 + threadIdx.x] = sum;
}
