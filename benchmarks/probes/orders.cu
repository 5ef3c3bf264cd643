// Each thread reads a small table, perhaps stores a word, and then passes a fence or reads a flag, of one KIND.
__device__ void sc_gpu(const unsigned*) { asm volatile("fence.sc.gpu;" ::: "memory"); }
__device__ void release_gpu(const unsigned*) { asm volatile("fence.acq_rel.gpu;" ::: "memory"); }
__device__ void sc_sys(const unsigned*) { asm volatile("fence.sc.sys;" ::: "memory"); }
__device__ void release_sys(const unsigned*) { asm volatile("fence.acq_rel.sys;" ::: "memory"); }
__device__ void acquire(const unsigned* flag) { asm volatile("{.reg .u32 x, y; .reg .pred p; ld.acquire.gpu.u32 x, [%0]; setp.eq.u32 p, x, 7; @p trap;}" ::"l"(flag) : "memory"); }
__device__ void relaxed(const unsigned* flag) { asm volatile("{.reg .u32 x, y; .reg .pred p; ld.relaxed.gpu.u32 x, [%0]; setp.eq.u32 p, x, 7; @p trap;}" ::"l"(flag) : "memory"); }

extern "C" __global__ void orders(unsigned* out, const unsigned* flags, const unsigned* table, int store) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
#pragma unroll 1
    for (int k = 0; k < 32; k++) {
        sum += table[(threadIdx.x + 32 * k) % 128];
        if (store) out[k * gridDim.x * blockDim.x + t] = sum;
        KIND(flags + (t + 256 * k) % 65536);
    }
    if (sum == 1) *out = sum;
}
