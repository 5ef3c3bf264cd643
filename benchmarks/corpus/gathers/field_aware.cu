// Click prediction by a field-aware factorisation machine: for each pair of a sample's 23 features, the product of
// the vectors that each keeps for the other's field. LANES threads share the pairs.
constexpr int FIELDS = 23, RANK = 8;

extern "C" __global__ void field_aware(const int* __restrict__ features, const float* __restrict__ values,
                                       const float* __restrict__ latent, const float* __restrict__ linear,
                                       float* __restrict__ chance) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, sample = id / LANES, lane = id % LANES;
    features += sample * FIELDS, values += sample * FIELDS;
    float logit = 0;
    for (int f = lane; f < FIELDS; f += LANES) logit += linear[features[f]] * values[f];
    for (int pair = lane; pair < FIELDS * (FIELDS - 1) / 2; pair += LANES) {
        int f = pair / (FIELDS / 2), g = (f + 1 + pair % (FIELDS / 2)) % FIELDS;
        const float* u = latent + ((size_t)features[f] * FIELDS + g) * RANK;
        const float* v = latent + ((size_t)features[g] * FIELDS + f) * RANK;
        float dot = 0;
#if VECTOR
        for (int k = 0; k < RANK / 4; k++) {
            float4 a = reinterpret_cast<const float4*>(u)[k], b = reinterpret_cast<const float4*>(v)[k];
            dot += a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
        }
#else
        for (int k = 0; k < RANK; k++) dot += u[k] * v[k];
#endif
        logit += dot * values[f] * values[g];
    }
    for (int d = LANES / 2; d > 0; d /= 2) logit += __shfl_xor_sync(~0u, logit, d);
    if (lane == 0) chance[sample] = 1 / (1 + expf(-logit));
}
