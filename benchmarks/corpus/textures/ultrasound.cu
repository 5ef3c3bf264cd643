// Ultrasound imaging by delay and sum: a pixel compounds the echoes of three plane waves over an aperture that grows
// with depth, and restores their phase. Threads run across the image or (AXIAL) down it.
struct Probe {
    int elements;
    float pitch, samples_per_mm, cycles_per_mm, f_number;
};

constexpr int WAVES = 3;

extern "C" __global__ void ultrasound(cudaTextureObject_t echoes, float* image, Probe probe, const float* sines, int nx,
                                      int nz, float depth) {
    int u = blockIdx.x * blockDim.x + threadIdx.x, v = blockIdx.y * blockDim.y + threadIdx.y;
    int ix = AXIAL ? v : u, iz = AXIAL ? u : v;
    float x = (ix + 0.5f) / nx * probe.elements * probe.pitch, z = 2 + depth * iz / nz;
    float reach = z / (2 * probe.f_number);
    int first = max(0, (int)ceilf((x - reach) / probe.pitch));
    int last = min(probe.elements - 1, (int)((x + reach) / probe.pitch));
    float sent[WAVES], re = 0, im = 0, inverse = 1 / reach;
    for (int w = 0; w < WAVES; w++) sent[w] = z * sqrtf(1 - sines[w] * sines[w]) + x * sines[w] + 4;
    for (int e = first; e <= last; e++) {
        float dx = e * probe.pitch - x, back = sqrtf(dx * dx + z * z), window = 1 - dx * dx * inverse * inverse;
#pragma unroll
        for (int w = 0; w < WAVES; w++) {
            float path = sent[w] + back, t = path * probe.samples_per_mm, whole = floorf(t), s, c;
            short2 a = tex2D<short2>(echoes, whole + 0.5f, w * probe.elements + e + 0.5f);
            short2 b = tex2D<short2>(echoes, whole + 1.5f, w * probe.elements + e + 0.5f);
            float i = a.x + (t - whole) * (b.x - a.x), q = a.y + (t - whole) * (b.y - a.y);
            float cycles = path * probe.cycles_per_mm;
            if (FAST) __sincosf(6.2831853f * (cycles - rintf(cycles)), &s, &c);
            else sincospif(2 * cycles, &s, &c);
            re += window * (i * c - q * s), im += window * (i * s + q * c);
        }
    }
    image[iz * nx + ix] = 10 * log10f(re * re + im * im + 1);
}
