// The yield to maturity of bonds of different lengths, by Newton's method on their discounted coupons.
extern "C" __global__ void bond_yield(const int* __restrict__ periods, const T* __restrict__ coupons,
                                      const T* __restrict__ prices, T* __restrict__ yields) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, last = periods[i];
    T coupon = coupons[i], price = prices[i], rate = coupon;
    for (int step = 0; step < 20; step++) {
        T factor = 1 / (1 + rate), discount = 1, value = 0, duration = 0;
        for (int t = 1; t <= last; t++) {
            discount *= factor;
            value += coupon * discount, duration += t * coupon * discount;
        }
        T change = (value + discount - price) / ((duration + last * discount) * factor);
        rate += change;
        if (fabs(change) < T(1e-6)) break;
    }
    yields[i] = 2 * rate;
}
