// CHAINS independent sums of one kind of tensor-core product, with nothing to load.
#define FOUR(shape, types, r, sum) \
    asm volatile("mma.sync.aligned." shape ".row.col." types " {%0,%1,%2,%3}, {%4,%5,%4,%5}, {%4,%5}, {%0,%1,%2,%3};" \
                 : r(sum[0]), r(sum[1]), r(sum[2]), r(sum[3]) : "r"(a), "r"(b))

struct Sums {
    float f[4];
    int i[4];
    double d[4];
    __device__ void f16_f32(int a, int b) { FOUR("m16n8k16", "f32.f16.f16.f32", "+f", f); }
    __device__ void bf16_f32(int a, int b) { FOUR("m16n8k16", "f32.bf16.bf16.f32", "+f", f); }
    __device__ void tf32_f32(int a, int b) { FOUR("m16n8k8", "f32.tf32.tf32.f32", "+f", f); }
    __device__ void s8_s32(int a, int b) { FOUR("m16n8k32", "s32.s8.s8.s32", "+r", i); }
    __device__ void b1_s32(int a, int b) { FOUR("m16n8k256", "s32.b1.b1.s32.and.popc", "+r", i); }
    __device__ void f16_f16(int a, int b) {
        asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%2,%3}, {%2,%3}, {%0,%1};" : "+r"(i[0]), "+r"(i[1]) : "r"(a), "r"(b));
    }
    __device__ void f16_small(int a, int b) {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%4}, {%0,%1,%2,%3};"
                     : "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3]) : "r"(a), "r"(b));
    }
    __device__ void tf32_small(int a, int b) {
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5}, {%4}, {%0,%1,%2,%3};"
                     : "+f"(f[0]), "+f"(f[1]), "+f"(f[2]), "+f"(f[3]) : "r"(a), "r"(b));
    }
    __device__ void s8_small(int a, int b) {
        asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};" : "+r"(i[0]), "+r"(i[1]) : "r"(a), "r"(b));
    }
    __device__ void f64_small(int a, int b) {
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};" : "+d"(d[0]), "+d"(d[1]) : "d"(double(a)), "d"(double(b)));
    }
    __device__ void f64_f64(int a, int b) {
        asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%4,%5}, {%4,%5}, {%0,%1,%2,%3};"
                     : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3]) : "d"(double(a)), "d"(double(b)));
    }
};

extern "C" __global__ void tensor_types(float* out, const int* in, int trips) {
    Sums sums[CHAINS] = {};
    int a = in[threadIdx.x], b = in[threadIdx.x + blockDim.x];
#pragma unroll 1
    for (int k = 0; k < trips; k++)
#pragma unroll
        for (int j = 0; j < 8; j++) sums[j % CHAINS].KIND(a, b);
    float all = 0;
    for (auto& sum : sums)
        for (int j = 0; j < 4; j++) all += sum.f[j] + sum.i[j] + float(sum.d[j]);
    out[blockIdx.x * blockDim.x + threadIdx.x] = all;
}
