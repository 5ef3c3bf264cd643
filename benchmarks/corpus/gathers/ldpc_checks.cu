// The check-node half of an offset min-sum LDPC decoder, on bytes: a thread serves one check in 4 * WORDS frames. It
// reads its bits' beliefs twice, or KEEPs them in a local array.
constexpr int MAX_DEGREE = 16;

struct alignas(4 * WORDS) Pack {
    unsigned w[WORDS];
};

extern "C" __global__ void ldpc_checks(const int* __restrict__ first, const unsigned short* __restrict__ bits,
                                       const Pack* __restrict__ beliefs, const Pack* __restrict__ old,
                                       Pack* __restrict__ messages, int checks, int packs) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, check = id / packs, column = id % packs;
    if (check >= checks) return;
    int begin = first[check], degree = first[check + 1] - begin;
    auto incoming = [&](int e) {
        Pack total = beliefs[bits[e] * packs + column], sent = old[e * packs + column];
        for (int k = 0; k < WORDS; k++) total.w[k] = __vsubss4(total.w[k], sent.w[k]);
        return total;
    };
    Pack kept[MAX_DEGREE], least, second, parity = {};
    for (int k = 0; k < WORDS; k++) least.w[k] = second.w[k] = 0x7f7f7f7f;
    for (int d = 0; d < degree; d++) {
        Pack v = incoming(begin + d);
        if (KEEP) kept[d] = v;
        for (int k = 0; k < WORDS; k++) {
            unsigned size = __vabsss4(v.w[k]);
            second.w[k] = __vminu4(second.w[k], __vmaxu4(least.w[k], size));
            least.w[k] = __vminu4(least.w[k], size);
            parity.w[k] ^= v.w[k];
        }
    }
    for (int d = 0; d < degree; d++) {
        Pack v = KEEP ? kept[d] : incoming(begin + d);
        for (int k = 0; k < WORDS; k++) {
            unsigned is_least = __vcmpeq4(__vabsss4(v.w[k]), least.w[k]), flip = __vcmplts4(parity.w[k] ^ v.w[k], 0);
            unsigned size = __vsubus4((second.w[k] & is_least) | (least.w[k] & ~is_least), 0x01010101);
            v.w[k] = __vsub4(size ^ flip, flip);
        }
        messages[(begin + d) * packs + column] = v;
    }
}
