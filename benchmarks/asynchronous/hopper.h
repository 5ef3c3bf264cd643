// Hopper's asynchronous instructions, for these kernels and for the probes.
#pragma once

struct alignas(64) TensorMap { unsigned char bytes[128]; };
#define MAP const __grid_constant__ TensorMap

extern __shared__ __align__(1024) unsigned char pool[];

__device__ inline unsigned shared(const void *at) { return __cvta_generic_to_shared(at); }

__device__ inline void init(unsigned barrier, int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}
__device__ inline void expect(unsigned barrier, int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}
__device__ inline void arrive(unsigned barrier) {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
__device__ inline void wait(unsigned barrier, int parity) {
    asm volatile("{\n.reg .pred p;\nagain:\nmbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;\n@!p bra again;\n}"
                 ::"r"(barrier), "r"(parity) : "memory");
}
__device__ inline void publish() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ inline void load_bytes(unsigned to, const void *from, int bytes, unsigned barrier) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 ::"r"(to), "l"(from), "r"(bytes), "r"(barrier) : "memory");
}
__device__ inline void load_box(unsigned to, const TensorMap &map, int x, int y, unsigned barrier) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(to), "l"(&map), "r"(x), "r"(y), "r"(barrier) : "memory");
}
__device__ inline void multicast_box(unsigned to, const TensorMap &map, int x, int y, unsigned barrier, short blocks) {
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1, {%2, %3}], [%4], %5;"
                 ::"r"(to), "l"(&map), "r"(x), "r"(y), "r"(barrier), "h"(blocks) : "memory");
}
__device__ inline void store_box(const TensorMap &map, int x, int y, unsigned from) {
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 ::"l"(&map), "r"(x), "r"(y), "r"(from) : "memory");
    asm volatile("cp.async.bulk.commit_group;");
    asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

__device__ inline unsigned rank() {
    unsigned own;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(own));
    return own;
}
__device__ inline unsigned in_block(unsigned at, unsigned block) {
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(at) : "r"(block));
    return at;
}
__device__ inline unsigned load_remote(unsigned at) {
    unsigned word;
    asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(word) : "r"(at) : "memory");
    return word;
}
__device__ inline void arrive_remote(unsigned barrier, unsigned block) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(barrier, block)) : "memory");
}
__device__ inline void meet_cluster() {
    asm volatile("barrier.cluster.arrive;" ::: "memory");
    asm volatile("barrier.cluster.wait;" ::: "memory");
}

// A tile whose rows have 128 bytes, swizzled.
__device__ inline unsigned long long tile(unsigned at) { return (at & 0x3FFFF) >> 4 | 1 << 16 | 64ull << 32 | 1ull << 62; }
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
template <int LEFT> __device__ inline void await_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(LEFT) : "memory");
}
__device__ inline void end_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

#define SUMS_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define SUMS_32 SUMS_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define SUMS_48 SUMS_32 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define SUMS_64 SUMS_48 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define SUMS_80 SUMS_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"
#define SUMS_96 SUMS_80 ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define SUMS_112 SUMS_96 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111"
#define SUMS_128 SUMS_112 ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define D4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define D16(i) D4(i), D4(i + 4), D4(i + 8), D4(i + 12)
#define D32(i) D16(i), D16(i + 16)
#define D64(i) D32(i), D32(i + 32)
#define D128(i) D64(i), D64(i + 64)
// d += a b, of 64 x N x 16. A is a tile, or in registers.
#define PRODUCT(N, SUMS, A, B)                                                                                     \
    __device__ inline void product(float (&d)[SUMS], unsigned long long a, unsigned long long b) {                 \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #N "k16.f32.f16.f16 {" SUMS_##SUMS "}, %" #A ", %" #B     \
                     ", 1, 1, 1, 0, 0;" : D##SUMS(0) : "l"(a), "l"(b));                                            \
    }                                                                                                              \
    __device__ inline void product(float (&d)[SUMS], unsigned a, unsigned long long b) {                           \
        asm volatile("wgmma.mma_async.sync.aligned.m64n" #N "k16.f32.f16.f16 {" SUMS_##SUMS "}, {%" #A ", %" #A    \
                     ", %" #A ", %" #A "}, %" #B ", 1, 1, 1, 0;" : D##SUMS(0) : "r"(a), "l"(b));                   \
    }
PRODUCT(32, 16, 16, 17)
PRODUCT(64, 32, 32, 33)
PRODUCT(128, 64, 64, 65)
PRODUCT(256, 128, 128, 129)

// A warpgroup's 64 rows of sums, from the first at `c`.
template <int SUMS> __device__ inline void store_sums(float *c, int n, float (&d)[SUMS]) {
    int lane = threadIdx.x % 32, row = threadIdx.x / 32 % 4 * 16 + lane / 4;
#pragma unroll
    for (int i = 0; i < SUMS; i += 2)
        *(float2 *)&c[(row + i / 2 % 2 * 8) * n + i / 4 * 8 + lane % 4 * 2] = make_float2(d[i], d[i + 1]);
}
