// The volatility at which Black's formula gives each call's price, by bisection or by Newton's steps within a bracket.
extern "C" __global__ void implied_volatility(const T* __restrict__ moneyness, const T* __restrict__ price, T* __restrict__ found) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    T m = moneyness[i], forward = exp(m), wanted = max(forward - 1, T(0)) + price[i], low = T(0.01), high = 2, v = T(0.4);
    for (int step = 0; step < 40; step++) {
        T d = m / v + v / 2, gap = forward * normcdf(d) - normcdf(d - v) - wanted;
        if (abs(gap) < T(2e-6)) break;
        (gap > 0 ? high : low) = v;
        T next = NEWTON ? v - gap / (forward * T(0.39894228) * exp(-d * d / 2)) : 0;
        v = low < next && next < high ? next : (low + high) / 2;
    }
    found[i] = v;
}
