// Each thread, or one in each block, stores a word and waits at a fence, `trips` times.
extern "C" __global__ void fences(unsigned* out, int trips, int all) {
    if (!all && threadIdx.x) return;
#pragma unroll 1
    for (int k = 0; k < trips; k++) {
        if (STORE) out[(k * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x] = k;
        WIDE ? __threadfence() : __threadfence_block();
    }
}
