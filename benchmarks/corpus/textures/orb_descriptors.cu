// ORB features: a warp finds a keypoint's direction from the centroid of a disc, and compares 256 pairs of pixels
// turned by it. Pixels come through a TEXTURE or from global memory, and the pairs from CONSTANT or global memory.
constexpr int RADIUS = 15;
__constant__ char4 constant_pattern[256];

struct Image {
    cudaTextureObject_t texture;
    const unsigned char* pixels;
    int width;
    __device__ int operator()(int x, int y) const {
        return TEXTURE ? tex2D<unsigned char>(texture, x + 0.5f, y + 0.5f) : __ldg(pixels + y * width + x);
    }
};

extern "C" __global__ void orb_descriptors(cudaTextureObject_t texture, const unsigned char* pixels,
                                           const short2* points, const char4* pattern, float* angles,
                                           unsigned* descriptors, int width) {
    const Image image{texture, pixels, width};
    const int id = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize, lane = threadIdx.x % warpSize;
    const short2 p = points[id];
    int dx = lane - RADIUS, m10 = 0, m01 = 0;
    for (int dy = -RADIUS; dy <= RADIUS; dy++)
        if (dx * dx + dy * dy <= RADIUS * RADIUS) {
            int value = image(p.x + dx, p.y + dy);
            m10 += dx * value, m01 += dy * value;
        }
    for (int step = 16; step; step /= 2) m10 += __shfl_xor_sync(~0u, m10, step), m01 += __shfl_xor_sync(~0u, m01, step);
    float angle = atan2f(m01, m10), sine, cosine;
    sincosf(angle, &sine, &cosine);
    auto turned = [&](float x, float y) {
        return image(p.x + __float2int_rn(x * cosine - y * sine), p.y + __float2int_rn(x * sine + y * cosine));
    };
    unsigned mine = 0;
    for (int word = 0; word < 8; word++) {
        char4 pair = CONSTANT ? constant_pattern[32 * word + lane] : pattern[32 * word + lane];
        unsigned bits = __ballot_sync(~0u, turned(pair.x, pair.y) < turned(pair.z, pair.w));
        if (lane == word) mine = bits;
    }
    if (lane < 8) descriptors[8 * id + lane] = mine;
    if (lane == 0) angles[id] = angle;
}
