// Market data: folds a tape of trades into a bar for each symbol and minute, with open, high, low, close and turnover.
// With MERGE the lanes that hit one bar combine their trades first.
#include <cuda/std/cstdint>

using cuda::std::int64_t;
using u64 = unsigned long long;

struct Trade {
    int64_t micros;
    unsigned symbol, price, size, off_book;
};

struct Bar {
    u64 open, close, volume, turnover;  // the first two hold a trade's number above its price
    unsigned high, low;
};

extern "C" __global__ void trade_bars(const Trade* __restrict__ tape, Bar* bars, int64_t n, int64_t start,
                                      int64_t interval, int symbols) {
    for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += (int64_t)gridDim.x * blockDim.x) {
        const Trade t = tape[i];
        int slot = t.off_book ? -1 : (t.micros - start) / interval * symbols + t.symbol;
        u64 stamp = (u64)i << 32 | t.price;
        unsigned high = t.price, low = t.price, volume = t.size, turnover = t.price * t.size;
        bool first = true, last = true;
        if (MERGE) {
            unsigned peers = __match_any_sync(~0u, slot), lane = threadIdx.x % 32;
            first = lane == __ffs(peers) - 1, last = lane == 31 - __clz(peers);
            high = __reduce_max_sync(peers, high), low = __reduce_min_sync(peers, low);
            volume = __reduce_add_sync(peers, volume), turnover = __reduce_add_sync(peers, turnover);
        }
        if (slot < 0) continue;
        Bar& bar = bars[slot];
        if (last) atomicMax(&bar.close, stamp);
        if (first) {
            atomicMin(&bar.open, stamp);
            atomicMax(&bar.high, high);
            atomicMin(&bar.low, low);
            atomicAdd(&bar.volume, (u64)volume);
            atomicAdd(&bar.turnover, (u64)turnover);
        }
    }
}
