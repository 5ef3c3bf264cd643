// Spreads weather stations' readings over a map by inverse distance, from each cell's list of eight near stations.
// The lists lie cell by cell or in PLANES.
constexpr int NEAR = 8;

extern "C" __global__ void station_blend(const int* __restrict__ near, const float4* __restrict__ stations,
                                         const float* __restrict__ heights, float* __restrict__ map, int side) {
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    float x = cell % side, y = cell / side, height = heights[cell], sum = 0, weights = 0;
    for (int k = 0; k < NEAR; k++) {
        float4 station = stations[near[PLANES ? k * side * side + cell : cell * NEAR + k]];
        float weight = 1 / ((station.x - x) * (station.x - x) + (station.y - y) * (station.y - y) + 1);
        sum += weight * (station.w - 0.0065f * (height - station.z)), weights += weight;
    }
    map[cell] = sum / weights;
}
