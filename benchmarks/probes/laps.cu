// Blocks that stay for the whole launch go round a buffer `laps` times, so each comes to what another has read a lap before.
extern "C" __global__ void laps(const uint4* __restrict__ data, unsigned* out, unsigned words, unsigned laps) {
    unsigned sum = 0;
#pragma unroll 4
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < words * laps; i += gridDim.x * blockDim.x) {
        uint4 word = data[i % words];
        sum += word.x ^ word.y ^ word.z ^ word.w;
    }
    if (sum == 1) *out = sum;
}
