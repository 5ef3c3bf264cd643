// Functions of the maths library away from their usual paths, of arguments drawn from (0, 1).
__device__ float far_sine(float x) { return sinf(1e7f * x); }
__device__ float far_sine_double(float x) { return sin(1e12 * x); }
__device__ float remainder_of(float x) { return fmodf(1e4f * x, 0.1f + x); }
__device__ float gamma_of(float x) { return lgammaf(20 * x); }
__device__ float inverse_error(float x) { return erfinvf(x); }
__device__ float bessel(float x) { return j0f(20 * x); }
__device__ float cube_root(float x) { return cbrt(double(x)); }
__device__ float tiny_quotient(float x) { return 1e-38f * x / (1 + x); }
__device__ float huge_quotient(float x) { return 1 / (x - x) + 3 / (x - x); }
__device__ float whole_power(float x) { return pow(x, 3); }
__device__ float wide_quotient(float x) { return (unsigned __int128)__float_as_uint(x) * 0x123456789abcdefull * 12345 % (unsigned long long)(1e18f * x); }
__device__ float long_to_real(float x) { return double((long long)(1e15 * x) / 1000003); }

extern "C" __global__ void rare_maths(const float* __restrict__ draws, float* out, int trips) {
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < trips; k++) sum += OP(draws[(threadIdx.x + 128 * k) % 4096]);
    out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
