// Brings fractions to their lowest terms, by Euclid's remainders or by Stein's BINARY shifts.
extern "C" __global__ void lowest_terms(const uint2* __restrict__ fractions, uint2* __restrict__ reduced, int count) {
    for (int at = blockIdx.x * blockDim.x + threadIdx.x; at < count; at += gridDim.x * blockDim.x) {
        uint2 fraction = fractions[at];
        unsigned a = fraction.x, b = fraction.y;
        int twos = BINARY ? __ffs(a | b) - 1 : 0;
        if (BINARY) a >>= __ffs(a) - 1;
        while (b) {
            if (BINARY) b >>= __ffs(b) - 1;
            unsigned next = BINARY ? max(a, b) - min(a, b) : a % b;
            a = BINARY ? min(a, b) : b, b = next;
        }
        reduced[at] = {fraction.x / (a << twos), fraction.y / (a << twos)};
    }
}
