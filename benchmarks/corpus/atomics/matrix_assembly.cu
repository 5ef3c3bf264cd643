// Finite elements: adds each triangle's conduction matrix into a matrix of compressed rows. PARTS threads share its
// nine entries, and find their columns by a scan or (BISECT) a binary search.
__device__ int locate(const int* columns, int low, int high, int column) {
#if BISECT
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (columns[middle] <= column) low = middle;
        else high = middle;
    }
#else
    while (low < high - 1 && columns[low] != column) low++;
#endif
    return low;
}

extern "C" __global__ void matrix_assembly(int* nodes, double* xy, double* conductivity, int* starts, int* columns,
                                           double* matrix, double* load, int elements) {
    int id = blockIdx.x * blockDim.x + threadIdx.x, e = id / PARTS;
    if (e >= elements) return;
    int node[3];
    double x[3], y[3], b[3], c[3];
    for (int i = 0; i < 3; i++) {
        node[i] = nodes[3 * e + i];
        x[i] = xy[2 * node[i]];
        y[i] = xy[2 * node[i] + 1];
    }
    for (int i = 0; i < 3; i++) {
        b[i] = y[(i + 1) % 3] - y[(i + 2) % 3];
        c[i] = x[(i + 2) % 3] - x[(i + 1) % 3];
    }
    double area = 0.5 * fabs(b[0] * c[1] - b[1] * c[0]), scale = conductivity[e] / (4.0 * area);
    for (int k = 0; k < 9 / PARTS; k++) {
        int entry = id % PARTS * (9 / PARTS) + k, i = entry / 3, j = entry % 3;
        int at = locate(columns, starts[node[i]], starts[node[i] + 1], node[j]);
        atomicAdd(&matrix[at], scale * (b[i] * b[j] + c[i] * c[j]));
        if (i == j) atomicAdd(&load[node[i]], area / 3.0);
    }
}
