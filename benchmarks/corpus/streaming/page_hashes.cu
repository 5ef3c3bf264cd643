// Incremental checkpoints: the xxHash64 of every page of memory, and whether it has changed. LANES threads share the
// hash's four accumulators.
typedef unsigned long long u64;

constexpr u64 P1 = 0x9E3779B185EBCA87, P2 = 0xC2B2AE3D27D4EB4F, P3 = 0x165667B19E3779F9, P4 = 0x85EBCA77C2B2AE63;
constexpr int OWN = 4 / LANES;

struct alignas(OWN > 1 ? 16 : 8) Words {
    u64 w[OWN];
};

static __device__ u64 rotl(u64 v, int bits) { return v << bits | v >> (64 - bits); }
static __device__ u64 mix(u64 state, u64 word) { return rotl(state + word * P2, 31) * P1; }

extern "C" __global__ void page_hashes(const Words* __restrict__ memory, const u64* __restrict__ before,
                                       u64* __restrict__ hashes, bool* __restrict__ dirty, int bytes, u64 seed) {
    size_t page = (blockIdx.x * blockDim.x + threadIdx.x) / LANES;
    int lane = threadIdx.x % LANES, stripes = bytes / 32;
    u64 state[OWN], v[4];
    for (int k = 0; k < OWN; k++) {
        int which = lane * OWN + k;
        state[k] = seed + (which == 0 ? P1 + P2 : which == 1 ? P2 : which == 2 ? 0 : 0 - P1);
    }
    const Words* p = memory + page * stripes * LANES + lane;
#pragma unroll UNROLL
    for (int s = 0; s < stripes; s++, p += LANES) {
        Words in = *p;
        for (int k = 0; k < OWN; k++) state[k] = mix(state[k], in.w[k]);
    }
    for (int k = 0; k < 4; k++) v[k] = LANES == 1 ? state[k % OWN] : __shfl_sync(~0u, state[k % OWN], k / OWN, LANES);
    if (lane) return;
    u64 h = rotl(v[0], 1) + rotl(v[1], 7) + rotl(v[2], 12) + rotl(v[3], 18);
    for (int k = 0; k < 4; k++) h = (h ^ mix(0, v[k])) * P1 + P4;
    h += bytes;
    h = (h ^ h >> 33) * P2, h = (h ^ h >> 29) * P3, h ^= h >> 32;
    hashes[page] = h, dirty[page] = h != before[page];
}
