// Each thread walks along a row of its own. KIND is what it does there: load, store, or both.
extern "C" __global__ void written_columns(double* rows, double* sums, int pitch, int length) {
    size_t t = blockIdx.x * blockDim.x + threadIdx.x;
    double sum = 0, *row = rows + t * pitch;
#pragma unroll 1
    for (int j = 0; j < length; j++) {
        sum += KIND == 1 ? 1 : row[j];
        if (KIND) row[j] = sum * 0.001;
    }
    sums[t] = sum;
}
