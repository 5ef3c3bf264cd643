// Intersection over union of all pairs of turned boxes, by clipping one against the four sides of the other. With CULL, pairs
// whose circles do not meet are skipped. A thread takes ROWS pairs.
struct Box { float x, y, width, height, angle; };

__device__ float intersection(const Box& a, const Box& b) {
    // In b's frame its sides lie along the axes.
    float sine, cosine, turn_sine, turn_cosine;
    __sincosf(b.angle, &sine, &cosine);
    __sincosf(a.angle - b.angle, &turn_sine, &turn_cosine);
    float x = (a.x - b.x) * cosine + (a.y - b.y) * sine, y = (a.y - b.y) * cosine - (a.x - b.x) * sine;
    float2 polygon[8], clipped[8];
    int count = 4;
    for (int i = 0; i < 4; i++) {
        float u = (i == 0 || i == 3 ? 0.5f : -0.5f) * a.width, v = (i < 2 ? 0.5f : -0.5f) * a.height;
        polygon[i] = make_float2(x + u * turn_cosine - v * turn_sine, y + u * turn_sine + v * turn_cosine);
    }
    for (int side = 0; side < 4; side++) {
        float limit = 0.5f * (side % 2 ? b.height : b.width);
        int kept = 0;
        float2 from = polygon[count - 1];
        for (int i = 0; i < count; i++) {
            float2 to = polygon[i];
            if ((from.x <= limit) != (to.x <= limit) && kept < 8)
                clipped[kept++] = make_float2(limit, from.y + (to.y - from.y) * (limit - from.x) / (to.x - from.x));
            if (to.x <= limit && kept < 8) clipped[kept++] = to;
            from = to;
        }
        if (kept < 3) return 0;
        // A quarter turn brings the next side to the right.
        for (int i = 0; i < kept; i++) polygon[i] = make_float2(clipped[i].y, -clipped[i].x);
        count = kept;
    }
    float twice = 0;
    float2 from = polygon[count - 1];
    for (int i = 0; i < count; i++) twice += from.x * polygon[i].y - from.y * polygon[i].x, from = polygon[i];
    return 0.5f * fabsf(twice);
}

extern "C" __global__ void turned_boxes(const Box* __restrict__ proposals, const Box* __restrict__ labels, float* __restrict__ out, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, first = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS;
    Box a = proposals[column];
    float radius = 0.5f * sqrtf(a.width * a.width + a.height * a.height);
    for (int row = first; row < first + ROWS; row++) {
        Box b = labels[row];
        float x = a.x - b.x, y = a.y - b.y, reach = radius + 0.5f * sqrtf(b.width * b.width + b.height * b.height);
        float common = CULL && x * x + y * y > reach * reach ? 0 : intersection(a, b);
        out[row * n + column] = common / (a.width * a.height + b.width * b.height - common);
    }
}
