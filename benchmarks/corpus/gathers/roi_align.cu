// Pools each box of a feature map to 7 x 7 bins, from four bilinear samples a bin.
extern "C" __global__ void roi_align(const float* __restrict__ map, const float4* __restrict__ boxes, float* __restrict__ out, int side, int rois) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, roi = i / (49 * 256);
    if (roi >= rois) return;
    int c = CHANNELS_LAST ? i % 256 : i / 49 % 256, bin = CHANNELS_LAST ? i / 256 % 49 : i % 49;
    auto at = [&](int x, int y) { return map[CHANNELS_LAST ? (y * side + x) * 256 + c : (c * side + y) * side + x]; };
    float4 box = boxes[roi];
    float sum = 0;
    for (int s = 0; s < 4; s++) {
        float px = box.x + (bin % 7 + 0.25f + 0.5f * (s % 2)) * box.z / 7, py = box.y + (bin / 7 + 0.25f + 0.5f * (s / 2)) * box.w / 7;
        int x = px, y = py;
        float a = px - x, b = py - y;
        sum += (1 - b) * ((1 - a) * at(x, y) + a * at(x + 1, y)) + b * ((1 - a) * at(x, y + 1) + a * at(x + 1, y + 1));
    }
    out[i] = sum / 4;
}
