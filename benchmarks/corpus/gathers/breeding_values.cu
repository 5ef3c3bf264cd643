// Each animal's expected traits, from its parents' and its herd's. LANES threads share an animal.
constexpr int TRAITS = 16;

extern "C" __global__ void breeding_values(const int2* __restrict__ parents, const int* __restrict__ herds, const float* __restrict__ known,
                                           const float* __restrict__ effects, float* __restrict__ expected) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, animal = t / LANES, herd = herds[animal];
    int2 pair = parents[animal];
    for (int trait = t % LANES; trait < TRAITS; trait += LANES)
        expected[animal * TRAITS + trait] = 0.5f * (known[pair.x * TRAITS + trait] + known[pair.y * TRAITS + trait]) + effects[herd * TRAITS + trait];
}
