// Two indices of vegetation from three bands of a satellite's 16-bit image. A thread takes WIDTH neighbouring pixels.
template <class V> struct alignas(sizeof(V) * WIDTH) Run { V at[WIDTH]; };
using Band = Run<unsigned short>;

extern "C" __global__ void vegetation_index(const Band* __restrict__ blue, const Band* __restrict__ red, const Band* __restrict__ infrared,
                                            Run<float>* __restrict__ plain, Run<float>* __restrict__ enhanced) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    Band b = blue[t], r = red[t], n = infrared[t];
    Run<float> first, second;
    for (int k = 0; k < WIDTH; k++) {
        float excess = n.at[k] - r.at[k];
        first.at[k] = excess / (n.at[k] + r.at[k]);
        second.at[k] = 2.5f * excess / (n.at[k] + 6.0f * r.at[k] - 7.5f * b.at[k] + 10000);
    }
    plain[t] = first, enhanced[t] = second;
}
