// A spiking network: LANES threads deliver a spike to its synapses' targets, in a ring of currents for the next 16
// steps. Every fifth neuron inhibits. The ring lies by step or BY_NEURON.
extern "C" __global__ void spike_delivery(const int* fired, const int* rowStart, const int* target,
                                          const unsigned char* delay, const float* weight, float* ring, int neurons,
                                          int step) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, pre = fired[id / LANES];
    float* current = pre % 5 == 4 ? ring + 16 * neurons : ring;
    for (int s = rowStart[pre] + id % LANES; s < rowStart[pre + 1]; s += LANES) {
        int slot = (step + delay[s]) % 16, post = target[s];
        atomicAdd(&current[BY_NEURON ? post * 16 + slot : slot * neurons + post], weight[s]);
    }
}
