// Thins a point cloud: a block picks, again and again, the point that is farthest from all those picked. The cloud is read from
// global memory or is STAGED, and the farthest is found by a shared tree or by SHUFFLE.
constexpr int N = 2048;

extern "C" __global__ void farthest_points(const float* __restrict__ clouds, int* __restrict__ picked, int samples) {
    __shared__ float nearest[N], staged[STAGED ? 3 * N : 1];
    __shared__ unsigned long long keys[SHUFFLE ? 32 : 512];
    const float* cloud = clouds + blockIdx.x * 3 * N;
    int t = threadIdx.x, last = 0;
    for (int i = t; i < N; i += blockDim.x) nearest[i] = 1e30f;
    if (STAGED)
        for (int i = t; i < 3 * N; i += blockDim.x) staged[i] = cloud[i];
    __syncthreads();
    auto at = [&](int i) { return STAGED ? staged[i] : cloud[i]; };
    for (int s = 0; s < samples; s++) {
        if (t == 0) picked[blockIdx.x * samples + s] = last;
        float x = at(3 * last), y = at(3 * last + 1), z = at(3 * last + 2), best = -1;
        int index = 0;
        for (int i = t; i < N; i += blockDim.x) {
            float dx = at(3 * i) - x, dy = at(3 * i + 1) - y, dz = at(3 * i + 2) - z;
            float distance = nearest[i] = fminf(nearest[i], dx * dx + dy * dy + dz * dz);
            if (distance > best) best = distance, index = i;
        }
        // Floats that are not negative are ordered as their bits are.
        unsigned long long key = (unsigned long long)__float_as_uint(best) << 32 | index;
        if (SHUFFLE) {
            for (int step = 16; step; step /= 2) key = max(key, __shfl_xor_sync(0xffffffffu, key, step));
            if (t % 32 == 0) keys[t / 32] = key;
            __syncthreads();
            for (int w = 0; w < blockDim.x / 32; w++) key = max(key, keys[w]);
        } else {
            keys[t] = key;
            __syncthreads();
            for (int step = blockDim.x / 2; step; step /= 2) {
                if (t < step) keys[t] = max(keys[t], keys[t + step]);
                __syncthreads();
            }
            key = keys[0];
        }
        last = (int)(key & 0xffffffffu);
        __syncthreads();
    }
}
