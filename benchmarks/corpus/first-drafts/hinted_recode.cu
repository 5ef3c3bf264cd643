// Streams codes past a table that should stay in the caches: plainly, as streaming, past L1, or read for the last time.
extern "C" __global__ void hinted_recode(const int* codes, const float* table, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int code = HINT == 0 ? codes[i] : HINT == 1 ? __ldcs(codes + i) : HINT == 2 ? __ldcg(codes + i) : __ldlu(codes + i);
    float value = table[code];
    if (HINT == 0) out[i] = value;
    if (HINT == 1) __stcs(out + i, value);
    if (HINT == 2) __stcg(out + i, value);
    if (HINT == 3) __stwt(out + i, value);
}
