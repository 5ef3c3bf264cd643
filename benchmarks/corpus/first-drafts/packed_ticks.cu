// Reprices market ticks that lie in memory as they came off the wire, or with their fields aligned.
#if PACKED
#pragma pack(1)
#endif
struct Tick {
    char side;
    long long stamp;
    float price;
    short venue;
    int size;
};
#pragma pack()

extern "C" __global__ void packed_ticks(const Tick* in, Tick* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    if (COPY) {
        Tick tick = in[i];
        tick.price *= 1.01f, tick.stamp += tick.venue;
        out[i] = tick;
    } else {
        out[i].price = in[i].price * 1.01f;
        out[i].stamp = in[i].stamp + in[i].venue;
    }
}
