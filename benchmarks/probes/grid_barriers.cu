// Resident blocks do a little `work` and then all meet, as in `grid.sync()` of cooperative groups.
extern "C" __global__ void grid_barriers(unsigned* arrived, float* out, int trips, int work) {
    float x = threadIdx.x;
    for (int trip = 0; trip < trips; trip++) {
        for (int k = 0; k < work; k++) x = x * x + 0.25f;
        __syncthreads();
        if (threadIdx.x == 0) {
            unsigned before, now;
            asm volatile("atom.add.release.gpu.u32 %0, [%1], %2;" : "=r"(before) : "l"(arrived), "r"(blockIdx.x ? 1 : 0x80000001u - gridDim.x) : "memory");
            do asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(now) : "l"(arrived) : "memory");
            while (int(before ^ now) >= 0);
        }
        __syncthreads();
    }
    if (x == 0) *out = x;
}
