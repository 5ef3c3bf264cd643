// A weather model's horizontal diffusion of fourth order with limited fluxes, in double precision, inside a halo of 16 cells.
// Laplacians are recomputed or STAGED in shared memory. A thread takes LEVELS levels.
extern "C" __global__ void hyperdiffusion(const double* __restrict__ field, const double* __restrict__ coefficient,
                                          double* __restrict__ out, int n) {
    extern __shared__ double tile[];
    int pitch = n + 32, left = blockIdx.x * blockDim.x + 16, top = blockIdx.y * blockDim.y + 16;
    int at = (top + threadIdx.y) * pitch + left + threadIdx.x;
    for (int l = 0; l < LEVELS; l++) {
        int plane = (blockIdx.z * LEVELS + l) * pitch * pitch;
        const double* u = field + plane;
        auto laplacian = [&](int i) { return 4 * u[i] - u[i - 1] - u[i + 1] - u[i - pitch] - u[i + pitch]; };
#if STAGED
        int wide = blockDim.x + 2;
        if (l > 0) __syncthreads();
        for (int y = threadIdx.y; y < blockDim.y + 2; y += blockDim.y)
            for (int x = threadIdx.x; x < wide; x += blockDim.x) tile[y * wide + x] = laplacian((top + y - 1) * pitch + left + x - 1);
        __syncthreads();
        auto curve = [&](int dx, int dy) { return tile[((int)threadIdx.y + 1 + dy) * wide + (int)threadIdx.x + 1 + dx]; };
#else
        auto curve = [&](int dx, int dy) { return laplacian(at + dy * pitch + dx); };
#endif
        auto outflow = [&](int dx, int dy) {
            double flux = curve(dx, dy) - curve(0, 0);
            return flux * (u[at + dy * pitch + dx] - u[at]) > 0 ? 0.0 : flux;
        };
        out[plane + at] = u[at] - coefficient[plane + at] * (outflow(1, 0) + outflow(-1, 0) + outflow(0, 1) + outflow(0, -1));
    }
}
