// The length of each tour of a population, from a table of distances. LANES threads share a tour.
extern "C" __global__ void tour_lengths(const unsigned short* __restrict__ tours, const float* __restrict__ distances, float* lengths, int cities) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned short* tour = tours + (size_t)(t / LANES) * cities;
    float sum = 0;
    for (int leg = t % LANES; leg < cities - 1; leg += LANES) sum += distances[tour[leg] * cities + tour[leg + 1]];
    for (int apart = LANES / 2; apart; apart /= 2) sum += __shfl_down_sync(~0u, sum, apart);
    if (t % LANES == 0) lengths[t / LANES] = sum;
}
