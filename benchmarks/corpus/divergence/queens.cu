// Counts the ways to place n queens. A thread's number spells the first `depth` rows, and it backtracks through the
// rest with a stack of bit masks in local or SHARED memory.
constexpr int LEVELS = 10;

extern "C" __global__ void queens(unsigned long long* total, int n, int depth, unsigned prefixes) {
    __shared__ uint4 pool[SHARED ? LEVELS * THREADS : 1];
    uint4 own[LEVELS];
    auto stack = [&](int level) -> uint4& { return SHARED ? pool[level * THREADS + threadIdx.x] : own[level]; };
    unsigned code = blockIdx.x * THREADS + threadIdx.x, all = (1u << n) - 1, taken = 0, left = 0, right = 0, found = 0;
    bool legal = code < prefixes;
    for (int row = 0; row < depth && legal; row++, code /= n) {
        unsigned bit = 1u << code % n;
        legal = !(bit & (taken | left | right));
        taken |= bit, left = (left | bit) << 1, right = (right | bit) >> 1;
    }
    unsigned open = legal ? all & ~(taken | left | right) : 0;
    int level = 0;
    while (open || level) {
        if (!open) {
            uint4 s = stack(--level);
            taken = s.x, left = s.y, right = s.z, open = s.w;
        }
        unsigned bit = open & -open;
        if (open != bit) stack(level++) = make_uint4(taken, left, right, open ^ bit);
        taken |= bit, left = (left | bit) << 1, right = (right | bit) >> 1;
        open = all & ~(taken | left | right);
        found += taken == all;
    }
    found = __reduce_add_sync(~0u, found);
    if (threadIdx.x % 32 == 0 && found) atomicAdd(total, found);
}
