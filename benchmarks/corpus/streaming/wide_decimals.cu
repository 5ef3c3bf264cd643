// SELECT amount * rate on DECIMAL(38) columns, rounded half to even to the amount's scale; overflow gives null. The
// product is divided as a 128-bit integer, or by 32-bit LIMBS. A thread takes ITEMS rows.
using u64 = unsigned long long;
using u128 = unsigned __int128;

__device__ u128 divide(u128 x, unsigned divisor, unsigned& remainder) {
#if LIMBS
    u128 quotient = 0;
    u64 carry = 0;
#pragma unroll
    for (int shift = 96; shift >= 0; shift -= 32) {
        u64 part = carry << 32 | static_cast<unsigned>(x >> shift);
        quotient = quotient << 32 | part / divisor;
        carry = part % divisor;
    }
    remainder = carry;
#else
    u128 quotient = x / divisor;
    remainder = x - quotient * divisor;
#endif
    return quotient;
}

extern "C" __global__ void wide_decimals(const __int128* __restrict__ amounts, const long long* __restrict__ rates,
                                         const unsigned* __restrict__ valid, __int128* __restrict__ out,
                                         unsigned* __restrict__ out_valid, unsigned scale) {
#pragma unroll
    for (int k = 0; k < ITEMS; k++) {
        size_t row = (static_cast<size_t>(blockIdx.x) * ITEMS + k) * blockDim.x + threadIdx.x;
        bool ok = valid[row / 32] >> row % 32 & 1;
        __int128 result = 0;
        if (ok) {
            __int128 amount = amounts[row];
            long long rate = rates[row];
            u128 size = amount < 0 ? -amount : amount;
            u64 factor = llabs(rate);
            u128 low = static_cast<u128>(static_cast<u64>(size)) * factor, high = (size >> 64) * factor + (low >> 64);
            ok = high >> 63 == 0;
            unsigned left;
            u128 quotient = divide(high << 64 | static_cast<u64>(low), scale, left);
            quotient += 2 * left > scale || (2 * left == scale && quotient & 1);
            result = (amount < 0) != (rate < 0) ? -quotient : quotient;
        }
        out[row] = result;
        unsigned mask = __ballot_sync(~0u, ok);
        if (threadIdx.x % 32 == 0) out_valid[row / 32] = mask;
    }
}
