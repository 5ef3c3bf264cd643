// Each thread writes a structure of FIELDS words, one store after another or with GAP multiply-adds before each.
extern "C" __global__ void structures(T* out, float seed, int step) {
    size_t t = blockIdx.x * blockDim.x + threadIdx.x;
    T* own = out + t * step;
    float x = seed + threadIdx.x;
#pragma unroll
    for (int field = 0; field < FIELDS; field++) {
#pragma unroll
        for (int k = 0; k < GAP; k++) x = x * x + seed;
        own[field] = sizeof(T) == 1 ? T(__float_as_int(x)) : T(x);
    }
}
