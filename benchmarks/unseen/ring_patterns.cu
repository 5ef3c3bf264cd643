// Local binary patterns: compares each pixel with POINTS others on a ring round it, and counts the changes along the ring.
extern "C" __global__ void ring_patterns(cudaTextureObject_t image, unsigned char* patterns, int side, float radius) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float centre = tex2D<float>(image, x + 0.5f, y + 0.5f);
    unsigned bits = 0;
#pragma unroll
    for (int p = 0; p < POINTS; p++) {
        float turn = 2.0f * p / POINTS;
        bits |= (tex2D<float>(image, x + 0.5f + radius * cospif(turn), y + 0.5f + radius * sinpif(turn)) >= centre) << p;
    }
    int changes = __popc(bits ^ (bits >> 1 | (bits & 1) << (POINTS - 1)));
    patterns[y * side + x] = changes <= 2 ? __popc(bits) : POINTS + 1;
}
