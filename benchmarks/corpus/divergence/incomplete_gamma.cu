// The p-values of chi-squared tests, by the incomplete gamma function's series or its continued fraction, TERMS at a
// time. With REGROUP a block first sorts its tests by the method that they need.
template <typename Real>
__device__ Real series(Real a, Real x, Real tolerance) {
    Real term = 1 / a, sum = term;
    for (int i = 0; i < 200 && term > sum * tolerance; i += TERMS)
        for (int k = 0; k < TERMS; k++) a += 1, term *= x / a, sum += term;
    return sum;
}

template <typename Real>
__device__ Real fraction(Real a, Real x, Real tolerance) {
    const Real tiny = 1e-30;
    Real b = x + 1 - a, c = 1 / tiny, d = 1 / b, h = d;
    for (int i = 1; i < 200; i += TERMS) {
        for (int k = i; k < i + TERMS; k++) {
            Real an = -k * (k - a);
            b += 2, d = an * d + b, c = b + an / c;
            if (fabs(d) < tiny) d = tiny;
            if (fabs(c) < tiny) c = tiny;
            d = 1 / d, h *= d * c;
        }
        if (fabs(d * c - 1) < tolerance) break;
    }
    return h;
}

extern "C" __global__ void incomplete_gamma(const double* statistic, const int* freedom, double* p) {
    __shared__ int counts[16];
    __shared__ short order[512];
    int base = blockIdx.x * blockDim.x, i = base + threadIdx.x;
    if (REGROUP) {
        bool low = statistic[i] < freedom[i] + 2;
        unsigned votes = __ballot_sync(~0u, low), lane = threadIdx.x % 32, before = __popc(votes & ((1u << lane) - 1));
        if (lane == 0) counts[threadIdx.x / 32] = __popc(votes);
        int lows = __syncthreads_count(low);
        for (int w = 0; w < threadIdx.x / 32; w++) before += counts[w];
        order[low ? before : lows + threadIdx.x - before] = threadIdx.x;
        __syncthreads();
        i = base + order[threadIdx.x];
    }
    double a = 0.5 * freedom[i], x = 0.5 * statistic[i], front = exp(a * log(x) - x - lgamma(a));
    if (x < a + 1) p[i] = 1 - front * series(a, x, 1e-14);
    else p[i] = front * fraction(a, x, 1e-14);
}
