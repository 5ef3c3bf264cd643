// A tabulated equation of state: four quantities of each cell, interpolated in its density and energy.
// They lie in a table each, or TOGETHER at each node.
extern "C" __global__ void state_tables(const float* __restrict__ densities, const float* __restrict__ energies,
                                        const float* __restrict__ table, float* __restrict__ out, int n, int side) {
    for (int k = 0; k < EACH; k++) {
        int i = (blockIdx.x * EACH + k) * blockDim.x + threadIdx.x;
        float x = log2f(1 + densities[i]) * (side - 2), y = sqrtf(energies[i]) * (side - 2);
        int column = x, row = y;
        x -= column, y -= row;
        for (int q = 0; q < 4; q++) {
            auto at = [&](int r, int c) { return table[TOGETHER ? (r * side + c) * 4 + q : (q * side + r) * side + c]; };
            float low = at(row, column) * (1 - x) + at(row, column + 1) * x;
            float high = at(row + 1, column) * (1 - x) + at(row + 1, column + 1) * x;
            out[(size_t)q * n + i] = low * (1 - y) + high * y;
        }
    }
}
