// Finite volumes on an unstructured mesh: least-squares gradients of five flow variables, with Venkatakrishnan's
// limiter. A thread takes VARIABLES of a cell's; they lie by cell or (PLANAR) by variable.
typedef long long label;

struct Face {
    double weight[3], to_centre[3];
};

extern "C" __global__ void cell_gradients(const label* first, const int* neighbours, const Face* faces, const double* q,
                                          double* gradients, label n, double eps2) {
    label id = (label)blockIdx.x * blockDim.x + threadIdx.x, cell = id / (5 / VARIABLES);
    int v0 = id % (5 / VARIABLES);
    auto index = [=](label c, int v) { return PLANAR ? (v0 + v) * n + c : c * 5 + v0 + v; };
    double own[VARIABLES], g[VARIABLES][3] = {}, up[VARIABLES] = {}, down[VARIABLES] = {}, limit[VARIABLES];
    for (int v = 0; v < VARIABLES; v++) own[v] = q[index(cell, v)], limit[v] = 1;
    for (label f = first[cell]; f < first[cell + 1]; f++)
        for (int v = 0; v < VARIABLES; v++) {
            double delta = q[index(neighbours[f], v)] - own[v];
            up[v] = fmax(up[v], delta), down[v] = fmin(down[v], delta);
            for (int d = 0; d < 3; d++) g[v][d] += faces[f].weight[d] * delta;
        }
    for (label f = first[cell]; f < first[cell + 1]; f++)
        for (int v = 0; v < VARIABLES; v++) {
            const double* r = faces[f].to_centre;
            double b = g[v][0] * r[0] + g[v][1] * r[1] + g[v][2] * r[2], a = b > 0 ? up[v] : down[v];
            limit[v] = fmin(limit[v], (a * a + 2 * a * b + eps2) / (a * a + 2 * b * b + a * b + eps2));
        }
    for (int v = 0; v < VARIABLES; v++)
        for (int d = 0; d < 3; d++)
            gradients[PLANAR ? d * 5 * n + index(cell, v) : 3 * index(cell, v) + d] = limit[v] * g[v][d];
}
