// Haralick's texture analysis: how often two grey levels meet, in four directions, in each 128 x 128 region. Counts go
// to global memory or to COPIES shared tables. With MERGE a thread adds a run of equal pairs at once.
constexpr int LEVELS = 32, BINS = 4 * LEVELS * LEVELS, REGION = 128, STRIP = 16;

extern "C" __global__ void cooccurrence(const unsigned char* image, unsigned* matrices, int pitch) {
    __shared__ unsigned tables[COPIES ? COPIES * BINS : 1];
    unsigned* result = matrices + (blockIdx.y * gridDim.x + blockIdx.x) * BINS;
    unsigned* bins = COPIES ? tables + (threadIdx.x & (COPIES - 1)) * BINS : result;
    for (int i = threadIdx.x; i < COPIES * BINS; i += blockDim.x) tables[i] = 0;
    if (COPIES) __syncthreads();
    const int offset[4] = {1, pitch - 1, pitch, pitch + 1};
    for (int s = threadIdx.x; s < REGION * REGION / STRIP; s += blockDim.x) {
        auto p = image + (blockIdx.y * REGION + s / 8) * pitch + blockIdx.x * REGION + s % 8 * STRIP + 8;
#pragma unroll
        for (int d = 0; d < 4; d++) {
            int last = -1, run = 0;
            for (int x = 0; x < STRIP; x++) {
                int bin = (d * LEVELS + p[x] / 8) * LEVELS + p[x + offset[d]] / 8;
                if (!MERGE) atomicAdd(&bins[bin], 1);
                else if (bin == last) run++;
                else {
                    if (run) atomicAdd(&bins[last], run);
                    last = bin, run = 1;
                }
            }
            if (MERGE) atomicAdd(&bins[last], run);
        }
    }
    if (!COPIES) return;
    __syncthreads();
    for (int i = threadIdx.x; i < BINS; i += blockDim.x) result[i] = tables[i] + (COPIES > 1 ? tables[BINS + i] : 0);
}
