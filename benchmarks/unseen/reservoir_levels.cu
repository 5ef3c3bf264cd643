// The level of each reservoir on each day, given its inflows. A thread takes a reservoir, and the days lie BY_DAY or one reservoir after another.
extern "C" __global__ void reservoir_levels(const float* __restrict__ inflows, const float2* __restrict__ limits, float* __restrict__ levels,
                                            int count, int days) {
    int t = blockIdx.x * blockDim.x + threadIdx.x;
    float2 limit = limits[t];  // the capacity, and the daily demand
    float level = 0.5f * limit.x;
    for (int day = 0; day < days; day++) {
        size_t at = BY_DAY ? (size_t)day * count + t : (size_t)t * days + day;
        levels[at] = level = fminf(fmaxf(0.999f * level + inflows[at] - limit.y, 0), limit.x);
    }
}
