// Ambient occlusion in screen space: a pixel looks for nearer surfaces at 16 places on a spiral, which is turned by its own angle
// and shrinks with distance. Depths come from a texture or from global memory.
constexpr int TAPS = 16, STEPS = UNROLL;

extern "C" __global__ void ambient_occlusion(cudaTextureObject_t texture, const float* __restrict__ depths,
                                             unsigned char* __restrict__ light, int width, int height, float radius) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float focal = 0.9f * width, inverse = 1 / focal;
    auto place = [&](int i, int j) {
        float z = TEXTURE ? tex2D<float>(texture, i, j) : depths[min(max(j, 0), height - 1) * width + min(max(i, 0), width - 1)];
        return make_float3((i - width / 2) * inverse * z, (j - height / 2) * inverse * z, z);
    };
    float3 centre = place(x, y);
    auto towards = [&](int i, int j) {
        float3 p = place(i, j);
        return make_float3(p.x - centre.x, p.y - centre.y, p.z - centre.z);
    };
    float3 u = towards(x, y + 1), v = towards(x + 1, y), normal = {u.y * v.z - u.z * v.y, u.z * v.x - u.x * v.z, u.x * v.y - u.y * v.x};
    float unit = rsqrtf(normal.x * normal.x + normal.y * normal.y + normal.z * normal.z + 1e-20f);
    float reach = radius * focal / centre.z, turn = (x % 4 * 5 + y % 4 * 12) % 16 * 0.3927f, shade = 0;
#pragma unroll STEPS
    for (int k = 0; k < TAPS; k++) {
        float sine, cosine, far = reach * (k + 0.5f) / TAPS;
        __sincosf(turn + 2.4f * k, &sine, &cosine);
        float3 d = towards(x + __float2int_rn(far * cosine), y + __float2int_rn(far * sine));
        float squared = d.x * d.x + d.y * d.y + d.z * d.z, rise = (d.x * normal.x + d.y * normal.y + d.z * normal.z) * unit;
        shade += fmaxf(1 - squared / (radius * radius), 0) * fmaxf(rise * rsqrtf(squared + 1e-6f) - 0.05f, 0);
    }
    light[y * width + x] = 255 * __saturatef(1 - 2 * shade / TAPS);
}
