// A step of a Kalman filter for each of many tracks: moves a position and a velocity in three dimensions, and takes in a measured
// position, one axis at a time. Tracks lie in groups of GROUP, field by field; a GROUP of 0 gives each field a plane.
// The covariance is whole or a PACKED triangle.
constexpr int FIELDS = 6 + (PACKED ? 21 : 36);

extern "C" __global__ void kalman(const float* __restrict__ tracks, const float4* __restrict__ measured, float* __restrict__ next,
                                  int n, float dt, float drift, float noise) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, group = GROUP ? GROUP : n, first = t / group * group * FIELDS + t % group;
    auto field = [](int i, int j) { return 6 + (PACKED ? max(i, j) * (max(i, j) + 1) / 2 + min(i, j) : 6 * i + j); };
    float x[6], p[6][6];
#pragma unroll
    for (int i = 0; i < 6; i++) {
        x[i] = tracks[first + i * group];
        for (int j = 0; j < 6; j++) p[i][j] = tracks[first + field(i, j) * group];
    }
    for (int i = 0; i < 3; i++) {
        x[i] += dt * x[i + 3];
        for (int j = 0; j < 6; j++) p[i][j] += dt * p[i + 3][j];
    }
    for (int i = 0; i < 6; i++)
        for (int j = 0; j < 3; j++) p[i][j] += dt * p[i][j + 3];
    for (int i = 3; i < 6; i++) p[i][i] += drift;
    float4 seen = measured[t];
    float position[3] = {seen.x, seen.y, seen.z};
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        float inverse = 1 / (p[axis][axis] + noise + seen.w), surprise = position[axis] - x[axis], row[6];
        for (int j = 0; j < 6; j++) row[j] = p[axis][j];
        for (int i = 0; i < 6; i++) {
            float gain = p[i][axis] * inverse;
            x[i] += gain * surprise;
            for (int j = 0; j < 6; j++) p[i][j] -= gain * row[j];
        }
    }
#pragma unroll
    for (int i = 0; i < 6; i++) {
        next[first + i * group] = x[i];
        for (int j = 0; j < 6; j++)
            if (!PACKED || j <= i) next[first + field(i, j) * group] = p[i][j];
    }
}
