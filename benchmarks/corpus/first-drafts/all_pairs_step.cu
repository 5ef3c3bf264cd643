// One step of Floyd and Warshall's shortest paths, which stores every length or only those that have changed.
extern "C" __global__ void all_pairs_step(int* d, int n, int k) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int i = TURNED ? x : y, j = TURNED ? y : x;
    if (i >= n || j >= n) return;
    int through = d[i * n + k] + d[k * n + j];
    if (ALWAYS)
        d[i * n + j] = min(d[i * n + j], through);
    else if (through < d[i * n + j])
        d[i * n + j] = through;
}
