// The shading stage of a wavefront path tracer: each hit draws its next ray from a matte, metal, glass or marble
// surface, or ends on a lamp. With SORT a block first orders its hits by the kind of surface.
#if INLINE
#define SHADER __device__ __forceinline__
#else
#define SHADER __device__ __noinline__
#endif

struct Vec {
    float x, y, z;
    __device__ Vec operator+(Vec o) const { return {x + o.x, y + o.y, z + o.z}; }
    __device__ Vec operator*(Vec o) const { return {x * o.x, y * o.y, z * o.z}; }
    __device__ Vec operator*(float s) const { return {x * s, y * s, z * s}; }
    __device__ float dot(Vec o) const { return x * o.x + y * o.y + z * o.z; }
    __device__ Vec unit() const { return *this * rsqrtf(dot(*this)); }
};
struct Hit { Vec place, normal, direction, weight; };
struct Ray { Vec origin, direction, weight; };
enum Kind { MATTE, METAL, GLASS, MARBLE, LAMP, KINDS };

__device__ float uniform(unsigned& state) {
    state = state * 747796405u + 2891336453u;
    unsigned word = (state >> ((state >> 28) + 4) ^ state) * 277803737u;
    return (word >> 22 ^ word) * 0x1p-32f;
}

SHADER Vec around(Vec n, float cosine, float turn) {
    float sign = copysignf(1, n.z), a = -1 / (sign + n.z), b = n.x * n.y * a, s, c;
    float sine = sqrtf(fmaxf(0, 1 - cosine * cosine));
    sincosf(6.2831853f * turn, &s, &c);
    Vec u = {1 + sign * n.x * n.x * a, sign * b, -sign * n.x}, v = {b, sign + n.y * n.y * a, -n.y};
    return u * (sine * c) + v * (sine * s) + n * cosine;
}

SHADER float noise(Vec p) {
    int x = floorf(p.x), y = floorf(p.y), z = floorf(p.z);
    auto fade = [](float t) { return t * t * (3 - 2 * t); };
    float u = fade(p.x - x), v = fade(p.y - y), w = fade(p.z - z), sum = 0;
    for (int c = 0; c < 8; c++) {
        unsigned h = (x + c % 2) * 73856093u ^ (y + c / 2 % 2) * 19349663u ^ (z + c / 4) * 83492791u;
        sum += uniform(h) * (c & 1 ? u : 1 - u) * (c & 2 ? v : 1 - v) * (c & 4 ? w : 1 - w);
    }
    return sum;
}

SHADER float fresnel(float cosine, float head_on) { return head_on + (1 - head_on) * powf(1 - cosine, 5); }

extern "C" __global__ void __launch_bounds__(THREADS)
scatter_rays(const Hit* hits, const unsigned char* materials, const int* kinds, const float4* colours, Ray* rays,
             unsigned seed) {
    int i = blockIdx.x * THREADS + threadIdx.x;
#if SORT
    __shared__ int counts[KINDS], order[THREADS];
    if (threadIdx.x < KINDS) counts[threadIdx.x] = 0;
    __syncthreads();
    int mine = kinds[materials[i]], rank = atomicAdd(&counts[mine], 1);
    __syncthreads();
    for (int k = 0; k < mine; k++) rank += counts[k];
    order[rank] = i;
    __syncthreads();
    i = order[threadIdx.x];
#endif
    Hit hit = hits[i];
    float4 surface = colours[materials[i]];
    unsigned state = i * 2654435761u + seed;
    Vec n = hit.normal.unit(), d = hit.direction.unit(), tint = {surface.x, surface.y, surface.z}, next = {};
    bool inside = n.dot(d) > 0;
    if (inside) n = n * -1;
    float cosine = -n.dot(d), u = uniform(state), v = uniform(state);
    switch (kinds[materials[i]]) {
    case MARBLE: {
        float turbulence = 0, scale = 1;
        for (int octave = 0; octave < 5; octave++, scale *= 2) turbulence += noise(hit.place * (4 * scale)) / scale;
        tint = tint * (0.5f + 0.5f * sinf(6 * hit.place.x + 8 * turbulence));
    }  // falls through
    case MATTE: next = around(n, sqrtf(u), v); break;
    case METAL: {
        float a2 = surface.w * surface.w, out = 0;
        Vec h;
        for (int tries = 0; tries < 4 && out <= 0; tries++, u = uniform(state), v = uniform(state)) {
            h = around(n, sqrtf((1 - u) / (1 + (a2 - 1) * u)), v);
            next = d + h * (-2 * d.dot(h));
            out = next.dot(n);
        }
        float masking = out > 0 ? 2 * out / (out + sqrtf(a2 + (1 - a2) * out * out)) : 0;
        tint = tint * (masking * fresnel(fabsf(d.dot(h)), 0.9f));
        break;
    }
    case GLASS: {
        float eta = inside ? 1.5f : 1 / 1.5f, k = 1 - eta * eta * (1 - cosine * cosine);
        if (k < 0 || u < fresnel(cosine, 0.04f)) next = d + n * (2 * cosine);
        else next = d * eta + n * (eta * cosine - sqrtf(k));
        tint = inside ? Vec{expf(-tint.x), expf(-tint.y), expf(-tint.z)} : Vec{1, 1, 1};
        break;
    }
    default: tint = tint * (inside ? 0 : 20 * surface.w);
    }
    rays[i] = {hit.place + next * 1e-4f, next, hit.weight * tint};
}
