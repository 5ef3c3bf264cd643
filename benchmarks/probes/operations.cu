// Two chains of one operation OP in each thread. The values stay in ranges where the maths library takes its usual paths.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef unsigned u32;
typedef unsigned long long u64;
constexpr u32 ALL = ~0u;

#define STEP(name, T, value)                          \
    struct name {                                     \
        typedef T Type;                               \
        __device__ static T step(T x, T y) { return value; } \
    };

STEP(f_div, float, y / x)
STEP(f_div_zero, float, x + (y - y) / x)
STEP(f_div_fast, float, __fdividef(y, x))
STEP(f_sqrt, float, sqrtf(x + y))
STEP(f_sqrt_zero, float, x + sqrtf(x - x))
STEP(f_rsqrt, float, rsqrtf(x + y))
STEP(f_exp, float, expf(-x) + y)
STEP(f_log, float, logf(x + 3) + y)
STEP(f_pow, float, powf(x + y, 0.3f))
STEP(f_sin, float, sinf(x) + y)
STEP(f_tanh, float, tanhf(x) * y)
STEP(f_erf, float, erff(x) + y)
STEP(f_atan2, float, atan2f(x, y) + y)
STEP(f_floor, float, floorf(x * 0.3f) + y)
STEP(f_clamp, float, fminf(fmaxf(x * y, y), 7.f))
STEP(f_select, float, x > y ? x - y : x * y)
STEP(f_int, float, float(int(x)) * 0.3f + y)
STEP(f_byte, float, float((unsigned char)(__float_as_uint(x) >> 8)) + y)
STEP(f_half, float, __half2float(__float2half(x + y)))
STEP(f_half2, float, __high2float(__floats2half2_rn(x, x + y)) + __low2float(__floats2half2_rn(x, x + y)))
STEP(f_bfloat, float, __bfloat162float(__float2bfloat16(x + y)))
STEP(f_double, float, float(x * 0.3 + y))
STEP(d_fma, double, x * 0.3 + y)
STEP(d_div, double, y / x)
STEP(d_sqrt, double, sqrt(x + y))
STEP(d_rsqrt, double, rsqrt(x + y))
STEP(d_exp, double, exp(-x) + y)
STEP(d_log, double, log(x + 3) + y)
STEP(d_sin, double, sin(x) + y)
STEP(d_pow, double, pow(x + y, 0.3))
STEP(d_max, double, fmax(x * 0.3, y))
STEP(d_floor, double, floor(x * 0.3) + y)
STEP(d_int, double, double(int(x)) * 0.3 + y)
STEP(h_fma, __half, __hfma(x, y, y))
STEP(h_exp, __half, hexp(-x))
STEP(h2_fma, __half2, __hfma2(x, y, y))
STEP(h2_add, __half2, __hadd2(x, y))
STEP(h2_max, __half2, __hmax2(__hsub2(y, x), __lowhigh2highlow(x)))
STEP(h2_compare, __half2, __hgt2(y, x))
STEP(b2_fma, __nv_bfloat162, __hfma2(x, y, y))
STEP(i_mad, u32, x * x + y)
STEP(i_high, u32, __umulhi(x, y) + y)
STEP(i_hash, u32, (x ^ x >> 15) * y)
STEP(i_rotate, u32, (__funnelshift_l(x, x, 7) ^ y) + x)
STEP(i_div, u32, x / y + x)
STEP(i_div_each, u32, 0x7fffffff / (x | 1) + y)
STEP(i_mod, u32, x % 1000003 * y)
STEP(i_min, u32, min(x + y, x ^ 77))
STEP(i_popc, u32, __popc(x) + y)
STEP(i_clz, u32, __clz(x) + y)
STEP(i_brev, u32, __brev(x) + y)
STEP(i_dp4a, u32, __dp4a(x, y, x))
STEP(i_sad4, u32, __vsadu4(x, y) + x)
STEP(i_max2, u32, __viaddmax_s16x2(x, y, x ^ y))
STEP(i_max4, u32, __vmaxu4(x + y, y))
STEP(l_mad, u64, x * x + y)
STEP(l_high, u64, __umul64hi(x, y << 33) + y)
STEP(l_hash, u64, (x ^ x >> 29) * 0x9e3779b97f4a7c15)
STEP(l_div, u64, (x | 1ull << 40) / y)
STEP(l_div_small, u64, (x & 0xffffff) / y + x)
STEP(l_min, u64, min(x + y, x ^ 77))
STEP(w_shuffle, u32, __shfl_xor_sync(ALL, x, 1) + y)
STEP(w_shuffle_double, double, __shfl_down_sync(ALL, x, 1) + y)
STEP(w_ballot, u32, __ballot_sync(ALL, x & 1) + y)
STEP(w_any, u32, __any_sync(ALL, x & 1) + y)
STEP(w_reduce, u32, __reduce_add_sync(ALL, x) + y)
STEP(w_match_1, u32, __match_any_sync(ALL, x & y >> 31) + x)
STEP(w_match_4, u32, __match_any_sync(ALL, (x & y >> 31) + threadIdx.x % 4) + x)
STEP(w_match_32, u32, __match_any_sync(ALL, (x & y >> 31) + threadIdx.x) + x)
STEP(w_barrier_or, u32, __syncthreads_or(x & 1) + y)
STEP(w_barrier_count, u32, __syncthreads_count(x & 1) + y)

template <class T> __device__ T made(int n) { return T(n); }
template <> __device__ __half2 made(int n) { return __float2half2_rn(n); }
template <> __device__ __nv_bfloat162 made(int n) { return __float2bfloat162_rn(n); }

extern "C" __global__ void operations(OP::Type* out, int trips, int seed) {
    auto y = made<OP::Type>(seed + threadIdx.x % 2), a = made<OP::Type>(seed + 1 + threadIdx.x % 3), b = made<OP::Type>(seed + 5 + threadIdx.x % 5);
#pragma unroll 1
    for (int k = 0; k < trips; k++)
#pragma unroll
        for (int j = 0; j < 4; j++) a = OP::step(a, y), b = OP::step(b, y);
    out[blockIdx.x * blockDim.x + threadIdx.x] = a + b;
}
