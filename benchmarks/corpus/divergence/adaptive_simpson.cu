// Stellar spectra: the flux of a black body through an absorption line, by adaptive Simpson quadrature with a stack
// of intervals. PIECES threads split a band between them.
#define MAX_DEPTH 12
struct Interval { float a, fa, fm, fb; int depth; };

__device__ float flux(float x, float centre, float width, float strength) {
    float u = (x - centre) / width;
#if FAST
    return __expf(-__fdividef(strength, 1 + u * u)) * __fdividef(x * x * x, __expf(x) - 1);
#else
    return expf(-strength / (1 + u * u)) * x * x * x / expm1f(x);
#endif
}

extern "C" __global__ void adaptive_simpson(const float* centres, const float* widths, const float* strengths,
                                            float* result, float tolerance) {
    int tid = blockIdx.x * blockDim.x + threadIdx.x, i = tid / PIECES, top = 0;
    float c = centres[i], w = widths[i], s = strengths[i];
    float span = 4.0f / PIECES, a = 0.5f + tid % PIECES * span, sum = 0;
    Interval stack[MAX_DEPTH + 1];
    stack[top++] = {a, flux(a, c, w, s), flux(a + span / 2, c, w, s), flux(a + span, c, w, s), __ffs(PIECES) - 1};
    while (top > 0) {
        Interval v = stack[--top];
        float h = 4.0f / (1 << v.depth), fl = flux(v.a + h / 4, c, w, s), fr = flux(v.a + 3 * h / 4, c, w, s);
        float coarse = h / 6 * (v.fa + 4 * v.fm + v.fb), fine = h / 12 * (v.fa + 4 * fl + 2 * v.fm + 4 * fr + v.fb);
        if (v.depth >= MAX_DEPTH || (v.depth >= 3 && fabsf(fine - coarse) <= tolerance * h)) {
            sum += fine + (fine - coarse) / 15;
        } else {
            stack[top++] = {v.a + h / 2, v.fm, fr, v.fb, v.depth + 1};
            stack[top++] = {v.a, v.fa, fl, v.fm, v.depth + 1};
        }
    }
    for (int d = PIECES / 2; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
    if (tid % PIECES == 0) result[i] = sum;
}
