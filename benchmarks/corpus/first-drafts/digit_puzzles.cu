// Number games: Collatz's steps, Euclid's algorithm, a power with a modulus, and reversed digits.
extern "C" __global__ void digit_puzzles(unsigned* out, T other) {
    T i = blockIdx.x * blockDim.x + threadIdx.x, x = i + 1, result = 0;
    if (PUZZLE == 0)
        for (x = x % 100000 + 1; x != 1; result++) x = x % 2 ? 3 * x + 1 : x / 2;
    if (PUZZLE == 1)
        for (result = other; x;) {
            T rest = result % x;
            result = x, x = rest;
        }
    if (PUZZLE == 2) {
        result = 1;
        for (T base = 7; x; x >>= 1, base = base * base % other)
            if (x & 1) result = result * base % other;
    }
    if (PUZZLE == 3)
        for (x *= x; x; x /= 10) result = 10 * result + x % 10;
    out[i] = result;
}
