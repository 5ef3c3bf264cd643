// The update of k-means: adds each point to its cluster's sum. A thread takes one feature of RUN points.
constexpr int FEATURES = 64;

extern "C" __global__ void cluster_moves(const float* __restrict__ points, const int* __restrict__ labels, float* sums, int* sizes) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, feature = t % FEATURES, first = t / FEATURES * RUN;
    for (int p = first; p < first + RUN; p++) {
        int label = labels[p];
        atomicAdd(sums + label * FEATURES + feature, points[(size_t)p * FEATURES + feature]);
        if (feature == 0) atomicAdd(sizes + label, 1);
    }
}
