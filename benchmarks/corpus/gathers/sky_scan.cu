// Map-making for the microwave background: subtracts a polarised HEALPix map from 64 detectors' time streams. A thread
// points DETECTORS of them at one instant. The map's I, Q and U lie together or (PLANAR) apart.
__device__ float4 operator*(float4 p, float4 q) {
    return {p.w * q.x + p.x * q.w + p.y * q.z - p.z * q.y, p.w * q.y - p.x * q.z + p.y * q.w + p.z * q.x,
            p.w * q.z + p.x * q.y - p.y * q.x + p.z * q.w, p.w * q.w - p.x * q.x - p.y * q.y - p.z * q.z};
}

__device__ int ring_pixel(int nside, float z, float phi) {
    float quarter = phi * 0.63661977f + (phi < 0 ? 4 : 0), height = fminf(fabsf(z), 1);
    if (height <= 2.0f / 3) {
        float a = nside * (0.5f + quarter), b = nside * z * 0.75f;
        int up = a - b, down = a + b, ring = nside + 1 + up - down;
        int along = (up + down - nside + 2 - (ring & 1)) / 2 & (4 * nside - 1);
        return 2 * nside * (nside - 1) + (ring - 1) * 4 * nside + along;
    }
    float part = quarter - floorf(quarter), span = nside * sqrtf(3 * (1 - height));
    int ring = (int)(part * span) + (int)((1 - part) * span) + 1, along = min((int)(quarter * ring), 4 * ring - 1);
    return z > 0 ? 2 * ring * (ring - 1) + along : 12 * nside * nside - 2 * ring * (ring + 1) + along;
}

extern "C" __global__ void sky_scan(const float4* __restrict__ boresight, const float4* __restrict__ focal_plane,
                                    const float* __restrict__ map, float* __restrict__ signal, int samples, int nside) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, plane = PLANAR ? 12 * nside * nside : 1;
    float4 aim = boresight[t];
#pragma unroll 4
    for (int k = 0; k < DETECTORS; k++) {
        int detector = blockIdx.y * DETECTORS + k;
        float4 q = aim * focal_plane[detector];
        float s = 2 / (q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w);
        float x = s * (q.x * q.z + q.w * q.y), y = s * (q.y * q.z - q.w * q.x), z = 1 - s * (q.x * q.x + q.y * q.y);
        float north = q.w * q.y - q.x * q.z, east = q.y * q.z + q.w * q.x;
        const float* sky = map + ring_pixel(nside, z, atan2f(y, x)) * (PLANAR ? 1 : 3);
        float polarised = (north * north - east * east) * sky[plane] + 2 * north * east * sky[2 * plane];
        signal[detector * samples + t] -= sky[0] + __fdividef(polarised, north * north + east * east + 1e-12f);
    }
}
