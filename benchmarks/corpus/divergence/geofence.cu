// A spatial join: finds the first zone that holds each point, among the four listed for its cell, by their boxes and then by
// counting the edges that a ray crosses. LANES threads share a point.
extern "C" __global__ void geofence(const float2* __restrict__ points, const int* __restrict__ candidates, const float4* __restrict__ boxes,
                                    const int2* __restrict__ rings, const float2* __restrict__ vertices, int* __restrict__ zone_of,
                                    int n, int cells) {
    int thread = blockIdx.x * blockDim.x + threadIdx.x, i = thread / LANES, lane = thread % LANES;
    if (i >= n) return;
    unsigned group = (0xffffffffu >> (32 - LANES)) << (threadIdx.x % 32 - lane);
    float2 p = points[i];
    int cell = min((int)p.y, cells - 1) * cells + min((int)p.x, cells - 1), found = -1;
    for (int k = 0; k < 4 && found < 0; k++) {
        int zone = candidates[4 * cell + k];
        float4 box = boxes[zone];
        if (p.x < box.x || p.y < box.y || p.x > box.z || p.y > box.w) continue;
        int2 ring = rings[zone];  // Its first vertex and its number of edges. The last vertex repeats the first.
        int inside = 0;
        for (int e = ring.x + lane; e < ring.x + ring.y; e += LANES) {
            float2 a = vertices[e], b = vertices[e + 1];
            if ((a.y > p.y) != (b.y > p.y) && p.x < a.x + (b.x - a.x) * (p.y - a.y) / (b.y - a.y)) inside ^= 1;
        }
        for (int gap = LANES / 2; gap > 0; gap /= 2) inside ^= __shfl_xor_sync(group, inside, gap);
        if (inside) found = zone;
    }
    if (lane == 0) zone_of[i] = found;
}
