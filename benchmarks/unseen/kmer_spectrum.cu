// Counts the words of k bases in sequencing reads, each or its reverse complement. A thread slides along SPAN bases.
extern "C" __global__ void kmer_spectrum(const unsigned char* __restrict__ bases, unsigned* counts, int k) {
    const unsigned char* own = bases + (size_t)(blockIdx.x * blockDim.x + threadIdx.x) * SPAN;
    unsigned forward = 0, backward = 0, mask = (1u << 2 * k) - 1;
    for (int at = 0; at < SPAN + k - 1; at++) {
        unsigned base = own[at];
        forward = (forward << 2 | base) & mask;
        backward = backward >> 2 | (3 - base) << 2 * (k - 1);
        if (at >= k - 1) atomicAdd(counts + min(forward, backward), 1);
    }
}
