// A genome-wide association scan: a warp counts the two-bit genotypes of MARKERS markers among cases and among all,
// WORDS 64-bit words a load, and makes Cochran and Armitage's test for a trend. Codes are PLINK's: 01 is missing.
using u64 = unsigned long long;

template <int N>
struct alignas(8 * N) Words {
    u64 w[N];
};

extern "C" __global__ void trend_test(const Words<WORDS>* __restrict__ genotypes,
                                      const Words<WORDS>* __restrict__ is_case, double2* __restrict__ results,
                                      int loads) {
    constexpr u64 EVEN = 0x5555555555555555ull;
    const int lane = threadIdx.x & 31;
    const size_t first = (size_t)((blockIdx.x * blockDim.x + threadIdx.x) >> 5) * MARKERS;
    unsigned all[MARKERS][3] = {}, cases[MARKERS][3] = {};
    for (int i = lane; i < loads; i += 32) {
        const auto mask = is_case[i];
#pragma unroll
        for (int m = 0; m < MARKERS; m++) {
            const auto g = genotypes[(first + m) * loads + i];
#pragma unroll
            for (int k = 0; k < WORDS; k++) {
                u64 low = g.w[k] & EVEN, high = g.w[k] >> 1 & EVEN;
                u64 copies[3] = {EVEN ^ (low | high), high & ~low, high & low};
                for (int c = 0; c < 3; c++)
                    all[m][c] += __popcll(copies[c]), cases[m][c] += __popcll(copies[c] & mask.w[k]);
            }
        }
    }
#pragma unroll
    for (int m = 0; m < MARKERS; m++) {
        double n[3], r[3];
        for (int c = 0; c < 3; c++)
            n[c] = __reduce_add_sync(~0u, all[m][c]), r[c] = __reduce_add_sync(~0u, cases[m][c]);
        if (lane == 0) {
            double total = n[0] + n[1] + n[2], ill = r[0] + r[1] + r[2], dose = n[1] + 2 * n[2];
            double trend = total * (r[1] + 2 * r[2]) - ill * dose;
            double chi2 = total * trend * trend / (ill * (total - ill) * (total * (n[1] + 4 * n[2]) - dose * dose));
            results[first + m] = make_double2(chi2, -log10(erfc(sqrt(0.5 * chi2))));
        }
    }
}
