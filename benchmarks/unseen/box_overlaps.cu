// The mask of non-maximum suppression: for each box, a bit for each later one that overlaps it too much.
extern "C" __global__ void box_overlaps(const float4* boxes, unsigned long long* mask, int n, float threshold) {
    __shared__ float4 others[64 * WORDS];
    int first = blockIdx.x * 64 * WORDS, row = blockIdx.y * ROWS + threadIdx.x;
    if (first + 64 * WORDS <= blockIdx.y * ROWS) return;
    for (int i = threadIdx.x; i < 64 * WORDS; i += ROWS) others[i] = boxes[first + i];
    __syncthreads();
    float4 a = boxes[row];  // a corner, the width and the height
    for (int word = 0; word < WORDS; word++) {
        unsigned long long bits = 0;
        for (int j = 0; j < 64; j++) {
            float4 b = others[word * 64 + j];
            float w = fmaxf(fminf(a.x + a.z, b.x + b.z) - fmaxf(a.x, b.x), 0);
            float h = fmaxf(fminf(a.y + a.w, b.y + b.w) - fmaxf(a.y, b.y), 0);
            if (first + word * 64 + j > row && w * h > threshold * (a.z * a.w + b.z * b.w - w * h)) bits |= 1ull << j;
        }
        mask[(size_t)row * (n / 64) + blockIdx.x * WORDS + word] = bits;
    }
}
