// The way to the nearest depot on a sphere: in floats; with constants that make it double; and with pow for the squares too.
#if STYLE
#define C(x) x
#else
#define C(x) x##f
#endif
#define SQUARE(x) (STYLE == 2 ? pow(x, C(2.0)) : (x) * (x))

extern "C" __global__ void stray_doubles(const float* places, const float* depots, float* nearest, int n, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float lat = places[2 * i] * C(3.14159265) / 180, lon = places[2 * i + 1] * C(3.14159265) / 180, best = 1e9f;
    for (int d = 0; d < count; d++) {
        float lat2 = depots[2 * d] * C(3.14159265) / 180, lon2 = depots[2 * d + 1] * C(3.14159265) / 180;
        float a = SQUARE(sin((lat2 - lat) / C(2.0))) + cos(lat) * cos(lat2) * SQUARE(sin((lon2 - lon) / C(2.0)));
        best = fminf(best, 2 * C(6371.0) * atan2(sqrt(a), sqrt(C(1.0) - a)));
    }
    nearest[i] = best;
}
