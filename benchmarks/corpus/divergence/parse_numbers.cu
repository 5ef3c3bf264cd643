// CAST(text AS DOUBLE): a thread parses a field's blanks, sign, digits, point and exponent, and a warp writes a word of
// the validity mask. The text may be STAGED in shared memory; powers of ten come from a TABLE or from exp10.
__constant__ double powers[32];

__device__ bool is_digit(char c) { return c >= '0' && c <= '9'; }

__device__ bool parse(const char* p, const char* end, double& value) {
    while (p < end && (*p == ' ' || *p == '\t')) p++;
    bool negative = p < end && *p == '-', point = false;
    if (p < end && (*p == '-' || *p == '+')) p++;
    unsigned long long mantissa = 0;
    int digits = 0, exponent = 0;
    for (; p < end; p++) {
        if (is_digit(*p)) {
            if (digits++ < 19) mantissa = mantissa * 10 + (*p - '0'), exponent -= point;
            else exponent += !point;
        } else if (*p == '.' && !point) {
            point = true;
        } else {
            break;
        }
    }
    if (digits == 0) return false;
    if (p < end && (*p == 'e' || *p == 'E')) {
        int sign = 1, written = 0;
        if (++p < end && (*p == '-' || *p == '+')) sign = *p++ == '-' ? -1 : 1;
        if (p == end) return false;
        while (p < end && is_digit(*p)) written = min(written * 10 + (*p++ - '0'), 9999);
        exponent += sign * written;
    }
    if (p != end) return false;
    double scale = TABLE && abs(exponent) < 32 ? powers[abs(exponent)] : exp10((double)abs(exponent));
    value = exponent < 0 ? mantissa / scale : mantissa * scale;
    if (negative) value = -value;
    return true;
}

extern "C" __global__ void parse_numbers(const char* __restrict__ text, const int* __restrict__ offsets,
                                         double* __restrict__ values, unsigned* __restrict__ valid) {
    int first = blockIdx.x * blockDim.x, row = first + threadIdx.x, base = 0;
#if STAGED
    extern __shared__ uint4 staged[];
    base = offsets[first] & ~15;
    for (int i = threadIdx.x, bytes = offsets[first + blockDim.x] - base; 16 * i < bytes; i += blockDim.x)
        staged[i] = reinterpret_cast<const uint4*>(text + base)[i];
    __syncthreads();
    text = reinterpret_cast<const char*>(staged);
#endif
    double value = 0;
    unsigned mask = __ballot_sync(~0u, parse(text + (offsets[row] - base), text + (offsets[row + 1] - base), value));
    values[row] = value;
    if (row % 32 == 0) valid[row / 32] = mask;
}
