// Bundle adjustment: each observation's robust reprojection error, and its Jacobian for the point, from a camera with
// radial distortion. A camera's 16 floats are read one by one or (VECTOR) by fours. A thread takes ITEMS observations.
extern "C" __global__ void __launch_bounds__(512)
bundle_residuals(const int2* __restrict__ links, const float2* __restrict__ seen, const float* __restrict__ cameras,
                 const float* __restrict__ points, float2* __restrict__ residuals, float2* __restrict__ jacobians,
                 int n, float huber) {
#pragma unroll
    for (int item = 0; item < ITEMS; item++) {
        int id = (blockIdx.x * ITEMS + item) * blockDim.x + threadIdx.x;
        if (id >= n) return;
        int2 link = links[id];
        float c[16], p[3];
#if VECTOR
        for (int k = 0; k < 4; k++) {
            float4 v = reinterpret_cast<const float4*>(cameras)[4 * link.x + k];
            c[4 * k] = v.x, c[4 * k + 1] = v.y, c[4 * k + 2] = v.z, c[4 * k + 3] = v.w;
        }
#else
        for (int k = 0; k < 16; k++) c[k] = cameras[16 * link.x + k];
#endif
        const float* point = points + 3 * link.y;
        for (int k = 0; k < 3; k++)
            p[k] = c[4 * k] * point[0] + c[4 * k + 1] * point[1] + c[4 * k + 2] * point[2] + c[4 * k + 3];
        float inverse = 1 / p[2], x = p[0] * inverse, y = p[1] * inverse, r2 = x * x + y * y;
        float bend = 1 + r2 * (c[14] + r2 * c[15]), slope = 2 * c[14] + 4 * r2 * c[15];
        float ex = c[12] * bend * x - seen[id].x, ey = c[13] * bend * y - seen[id].y;
        float weight = sqrtf(fminf(1, huber * rsqrtf(ex * ex + ey * ey)));
        residuals[id] = {weight * ex, weight * ey};
        for (int k = 0; k < 3; k++) {
            float dx = (c[k] - x * c[8 + k]) * inverse, dy = (c[4 + k] - y * c[8 + k]) * inverse;
            float radial = slope * (x * dx + y * dy);
            jacobians[k * n + id] = {weight * c[12] * (bend * dx + x * radial),
                                     weight * c[13] * (bend * dy + y * radial)};
        }
    }
}
