// Monte Carlo localisation of a robot: LANES threads weigh a particle by how near to a wall each beam of a laser scan
// would end. The map of distances is read through a TEXTURE or from global memory.
constexpr float MAX_RANGE = 600, FIELD_OF_VIEW = 4.712389f, SIGMA = 40, HIT = 0.95f, STRAY = 0.05f;

struct Pose {
    float x, y, heading;
};

extern "C" __global__ void localisation(cudaTextureObject_t field, const unsigned char* map, const Pose* particles,
                                        const float* ranges, float* weights, int side, int beams) {
    int id = (blockIdx.x * blockDim.x + threadIdx.x) / LANES;
    Pose pose = particles[id];
    float total = 0;
    for (int beam = threadIdx.x % LANES; beam < beams; beam += LANES) {
        float range = ranges[beam], s, c;
        if (range >= MAX_RANGE) continue;
        __sincosf(pose.heading + (beam - beams / 2) * (FIELD_OF_VIEW / beams), &s, &c);
        float x = pose.x + range * c, y = pose.y + range * s;
#if TEXTURE
        float distance = tex2D<unsigned char>(field, x, y);
#else
        float distance = map[min(max((int)y, 0), side - 1) * side + min(max((int)x, 0), side - 1)];
#endif
        total += __logf(HIT * __expf(distance * distance * (-0.5f / (SIGMA * SIGMA))) + STRAY);
    }
    for (int step = LANES / 2; step > 0; step >>= 1) total += __shfl_xor_sync(0xffffffff, total, step);
    if (threadIdx.x % LANES == 0) weights[id] = total;
}
