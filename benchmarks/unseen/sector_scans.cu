// A radar's sweep as a map. Each pixel is the mean of TAPS gates along its beam.
extern "C" __global__ void sector_scans(cudaTextureObject_t sweep, float* map, int side, int beams) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    float x = column - 0.5f * side + 0.5f, y = row - 0.5f * side + 0.5f, sum = 0;
    float gate = 1.4f * sqrtf(x * x + y * y), beam = beams * (atan2f(y, x) * 0.159155f + 0.5f);
    for (int tap = 0; tap < TAPS; tap++) sum += tex2D<float>(sweep, gate + tap - TAPS / 2, beam);
    map[row * side + column] = sum / TAPS;
}
