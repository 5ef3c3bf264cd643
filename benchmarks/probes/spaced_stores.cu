// Each thread writes a record of `fields` words. Between two stores lie WORK multiply-adds, and with WAITS a load
// that hits in L1 and cannot start sooner.
constexpr int unrolled = LOOP ? 1 : FIELDS;

extern "C" __global__ void spaced_stores(const float* in, float* out, int fields) {
    size_t t = blockIdx.x * blockDim.x + threadIdx.x;
    float x = t;
#pragma unroll unrolled
    for (int field = 0; field < FIELDS; field++) {
        if (WAITS) x += in[field];
#pragma unroll
        for (int k = 0; k < WORK; k++) x = x * x + 1;
        out[t * fields + field] = x;
    }
}
