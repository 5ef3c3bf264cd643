// Moves a level set along its normal: fifth-order WENO derivatives from both sides and Godunov's Hamiltonian, inside a halo of 32
// cells. A thread takes ROWS rows, with its column in registers.
using real = T;

__device__ real square(real x) { return x * x; }

__device__ real weno(real a, real b, real c, real d, real e) {
    const real steep = real(13) / 12, quarter = 0.25, tiny = 1e-6;
    real w0 = real(0.1) / square(tiny + steep * square(a - 2 * b + c) + quarter * square(a - 4 * b + 3 * c));
    real w1 = real(0.6) / square(tiny + steep * square(b - 2 * c + d) + quarter * square(b - d));
    real w2 = real(0.3) / square(tiny + steep * square(c - 2 * d + e) + quarter * square(3 * c - 4 * d + e));
    return (w0 * (2 * a - 7 * b + 11 * c) + w1 * (5 * c - b + 2 * d) + w2 * (2 * c + 5 * d - e)) / (6 * (w0 + w1 + w2));
}

// The square of the upwind slope in the middle of seven values.
__device__ real slope(const real* v) {
    real d[6];
    for (int k = 0; k < 6; k++) d[k] = v[k + 1] - v[k];
    real behind = weno(d[0], d[1], d[2], d[3], d[4]), ahead = weno(d[5], d[4], d[3], d[2], d[1]);
    return fmax(square(fmax(behind, real(0))), square(fmin(ahead, real(0))));
}

extern "C" __global__ void level_set(const real* __restrict__ phi, const real* __restrict__ speed, real* __restrict__ next, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    int pitch = n + 64, at = (y + 32) * pitch + x + 32;
    real column[ROWS + 6];
    for (int k = 0; k < ROWS + 6; k++) column[k] = phi[at + (k - 3) * pitch];
#pragma unroll
    for (int r = 0; r < ROWS; r++, at += pitch) {
        real row[7];
        for (int k = 0; k < 7; k++) row[k] = k == 3 ? column[r + 3] : phi[at + k - 3];
        next[at] = row[3] - real(0.4) * speed[at] * sqrt(slope(row) + slope(column + r));
    }
}
