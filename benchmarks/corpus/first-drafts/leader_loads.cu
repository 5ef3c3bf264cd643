// Looks values up on a curve that is first copied to shared memory: by all threads in turn, by the first, or by each in full.
extern "C" __global__ void leader_loads(const float* x, const float* curve, float* y) {
    __shared__ float kept[TILE];
    if (LEADER != 1 || threadIdx.x == 0)
        for (int j = LEADER ? 0 : threadIdx.x; j < TILE; j += LEADER ? 1 : blockDim.x) kept[j] = curve[j];
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float place = x[i] * (TILE - 1), part = place - floorf(place);
    y[i] = kept[int(place)] * (1 - part) + kept[int(place) + 1] * part;
}
