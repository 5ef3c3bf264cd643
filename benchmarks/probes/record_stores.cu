// Each thread writes the first FIELDS of its record's words, in order or in steps of TURN, perhaps after loading one.
extern "C" __global__ void record_stores(const T* __restrict__ in, T* out, int size) {
    size_t t = blockIdx.x * blockDim.x + threadIdx.x;
    T x = LOADS ? in[t * size] : t;
#pragma unroll
    for (int field = 0; field < FIELDS; field++) out[t * size + field * TURN % FIELDS] = x;
}
