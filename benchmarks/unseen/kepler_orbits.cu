// Places bodies on their orbits: Newton's method on Kepler's equation, until each has converged.
extern "C" __global__ void kepler_orbits(const float* phases, const float* eccentricities, float2* places, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += n / EACH) {
        T mean = phases[i] * T(6.2831853), e = eccentricities[i] * T(0.95), anomaly = e > T(0.8) ? T(3.1415927) : mean;
        for (int step = 0; step < 20; step++) {
            T change = (anomaly - e * sin(anomaly) - mean) / (1 - e * cos(anomaly));
            anomaly -= change;
            if (fabs(change) < T(1e-5)) break;
        }
        places[i] = make_float2(cos(anomaly) - e, sqrt(1 - e * e) * sin(anomaly));
    }
}
