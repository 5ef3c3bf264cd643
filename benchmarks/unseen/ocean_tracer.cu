// Carries a tracer through an ocean by upwind fluxes, down to each column's floor. A thread takes LEVELS cells of a column.
__device__ double flux(double speed, double behind, double ahead) {
    speed -= 0.5;
    return fmax(speed, 0.0) * behind + fmin(speed, 0.0) * ahead;
}

extern "C" __global__ void ocean_tracer(const double* __restrict__ t, const double* __restrict__ u, const double* __restrict__ v,
                                        const double* __restrict__ w, double* __restrict__ next,
                                        const int* __restrict__ floors, int nx, int ny) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, plane = nx * ny;
    if (x == 0 || y == 0 || x == nx - 1 || y == ny - 1) return;
    int floor = floors[y * nx + x];
    for (int z = blockIdx.z * LEVELS; z < min(floor, (int)(blockIdx.z + 1) * LEVELS); z++) {
        int i = z * plane + y * nx + x;
        double own = t[i], out = flux(u[i], own, t[i + 1]) - flux(u[i - 1], t[i - 1], own);
        out += flux(v[i], own, t[i + nx]) - flux(v[i - nx], t[i - nx], own);
        if (z + 1 < floor) out += flux(w[i], own, t[i + plane]);
        if (z > 0) out -= flux(w[i - plane], t[i - plane], own);
        next[i] = own - 0.1 * out;
    }
}
