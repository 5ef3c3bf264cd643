// Viola and Jones's detector at one scale: a 24 x 24 window passes stages of Haar features until one rejects it. The
// integral image lies in a TEXTURE or in global memory, and the features in global or CONSTANT memory.
struct __align__(16) Feature {
    short x, y, w, h, stacked, threshold, below, above;
};

__constant__ Feature fixed[210];

extern "C" __global__ void haar_cascade(cudaTextureObject_t texture, const int* __restrict__ integral,
                                        const Feature* __restrict__ features, const int* starts, const int* needed,
                                        unsigned char* passed, int width, int height, int stages) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, stage = 0;
    if (x >= width - 24 || y >= height - 24) return;
    auto at = [&](int i, int j) { return TEXTURE ? tex2D<int>(texture, i + 0.5f, j + 0.5f) : integral[j * width + i]; };
    auto box = [&](int i, int j, int w, int h) { return at(i + w, j + h) - at(i, j + h) - at(i + w, j) + at(i, j); };
    float brightness = box(x, y, 24, 24) / (576.0f * 128);
    for (; stage < stages; stage++) {
        int votes = 0;
        for (int k = starts[stage]; k < starts[stage + 1]; k++) {
            Feature f = CONSTANT ? fixed[k] : features[k];
            int i = x + f.x, j = y + f.y;
            int contrast = box(i, j, f.w, f.h) - box(f.stacked ? i : i + f.w, f.stacked ? j + f.h : j, f.w, f.h);
            votes += contrast < f.threshold * brightness ? f.below : f.above;
        }
        if (votes < needed[stage]) break;
    }
    passed[y * width + x] = stage;
}
