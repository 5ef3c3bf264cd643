// Tomography's first step: the absorption in each pixel of each projection, from its dark and its open-beam reading.
// A thread takes VEC pixels of VIEWS projections.
template <typename E> struct alignas(sizeof(E) * VEC) Pack { E v[VEC]; };

extern "C" __global__ void flat_fielding(const Pack<unsigned short>* __restrict__ raw, const Pack<float>* __restrict__ dark,
                                         const Pack<float>* __restrict__ open, Pack<float>* __restrict__ absorption) {
    int at = blockIdx.x * blockDim.x + threadIdx.x, packs = gridDim.x * blockDim.x;
    Pack<float> low = dark[at], high = open[at], out;
    for (int view = blockIdx.y * VIEWS; view < (blockIdx.y + 1) * VIEWS; view++) {
        Pack<unsigned short> in = raw[(size_t)view * packs + at];
        for (int k = 0; k < VEC; k++) out.v[k] = -logf(fmaxf(in.v[k] - low.v[k], 1) / (high.v[k] - low.v[k]));
        absorption[(size_t)view * packs + at] = out;
    }
}
