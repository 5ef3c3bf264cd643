// Micro-benchmarks of what the SMs share. They are timed from outside.
typedef unsigned Word;
constexpr int IN_FLIGHT = 8;  // accesses in one trip of a thread's loop

__device__ Word scramble(Word x) {
    x = (x ^ x >> 16) * 0x9e3779b1u;
    x = (x ^ x >> 15) * 0x85ebca6bu;
    return x ^ x >> 16;
}

// The grid walks round `mask + 1` words, with its threads `stride` words apart.
template <class Visit> __device__ void walk(int trips, Word mask, int stride, Visit visit) {
    Word at = (blockIdx.x * blockDim.x + threadIdx.x) * stride, step = gridDim.x * blockDim.x * stride;
#pragma unroll 1
    for (int t = 0; t < trips; t++)
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++, at += step) visit(at & mask);
}

// Loads that leave L1 alone. `.cg` would too, but since Volta it also asks for coherence across the whole chip.
#if __CUDA_ARCH__ >= 700
#define LOAD "ld.global.L1::no_allocate"
#else
#define LOAD "ld.global.cg"
#endif
__device__ Word load(const Word* at) {
    Word v;
    asm volatile(LOAD ".u32 %0, [%1];" : "=r"(v) : "l"(at));
    return v;
}
__device__ Word load(const uint4* at) {
    uint4 v;
    asm volatile(LOAD ".v4.u32 {%0,%1,%2,%3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "l"(at));
    return v.x ^ v.y ^ v.z ^ v.w;
}

// The store, which hardly ever happens, makes the compiler keep the loads.
template <class T, class Place> __device__ void read(T* data, int trips, Word mask, int stride, Place place) {
    Word sum = 0;
    walk(trips, mask, stride, [&](Word at) { sum ^= load(data + place(at)); });
    if (sum == 0x5bd1e995) *(Word*)data = sum;
}

extern "C" __global__ void read_4(Word* data, int trips, Word mask, int stride) {
    read(data, trips, mask, stride, [](Word at) { return at; });
}
extern "C" __global__ void read_16(uint4* data, int trips, Word mask, int stride) {
    read(data, trips, mask, stride, [](Word at) { return at; });
}
// Four neighbouring threads read a piece of 64 bytes, from anywhere.
extern "C" __global__ void read_pieces(uint4* data, int trips, Word mask, int stride) {
    read(data, trips, mask, stride, [=](Word at) { return (4 * scramble(at / 4) + at % 4) & mask; });
}
extern "C" __global__ void write_16(uint4* data, int trips, Word mask, int stride) {
    walk(trips, mask, stride, [=](Word at) { data[at] = make_uint4(at, mask, ~at, trips); });
}
extern "C" __global__ void add_anywhere(Word* data, int trips, Word mask, int stride) {
    walk(trips, ~0u, stride, [=](Word at) { atomicAdd(data + (scramble(at) & mask), at); });
}

extern "C" __global__ void copy(uint4* data, int words) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[words + i] = data[i];
}

// Fills L2 with lines that are clean, and so cost nothing to replace. The data must be zeros.
extern "C" __global__ void evict(Word* data) {
    if (data[blockIdx.x * blockDim.x + threadIdx.x]) *data = 0;
}

extern "C" __global__ void spin(int cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}

extern "C" __global__ void nothing() {}

// Eight chains of x * x - 1.9, which is chaotic: a bit that does not change takes no energy.
extern "C" __global__ void churn(float* out, int trips) {
    float x[IN_FLIGHT], sum = 0;
    for (int i = 0; i < IN_FLIGHT; i++) x[i] = scramble(IN_FLIGHT * threadIdx.x + i + 1) * 0x1p-32f;
#pragma unroll 1
    for (int t = 0; t < trips; t++)
#pragma unroll
        for (int i = 0; i < 8 * IN_FLIGHT; i++) x[i % IN_FLIGHT] = fmaf(x[i % IN_FLIGHT], x[i % IN_FLIGHT], -1.9f);
    for (float each : x) sum += each;
    if (sum > 100) *out = sum;
}
