// Puts packets in order behind blank headers, with memcpy and memset of sizes that are known only at run time.
extern "C" __global__ void copy_payloads(const char* in, char* out, const int* order, int bytes) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, row = t / LANES, lane = t % LANES;
    int part = (bytes + LANES - 1) / LANES, first = min(bytes, lane * part);
    char* to = out + (size_t)row * (bytes + 28);
    if (lane == 0) memset(to, 0, 28);
    memcpy(to + 28 + first, in + (size_t)order[row] * bytes + first, min(part, bytes - first));
}
