// Deinterlacing in the manner of yadif: a missing pixel is interpolated along the best of five directions, and held
// within what the frames before and after allow. A thread makes PIXELS pixels, and copies those of the kept line.
typedef unsigned char u8;

struct __align__(PIXELS) Run {
    u8 v[PIXELS];
};

__device__ inline int max3(int a, int b, int c) { return max(a, max(b, c)); }
__device__ inline int min3(int a, int b, int c) { return min(a, min(b, c)); }

extern "C" __global__ void deinterlace(const u8* __restrict__ video, u8* __restrict__ out, int width, int height) {
    int x0 = (blockIdx.x * blockDim.x + threadIdx.x) * PIXELS, y = 2 * (blockIdx.y * blockDim.y + threadIdx.y) + 1;
    if (y >= height) return;
    size_t frame = (size_t)width * height;
    const u8 *before = video + blockIdx.z * frame, *now = before + frame, *after = now + frame;
    int row = y * width, up = row - width, down = y + 1 < height ? row + width : up;
    int up2 = y > 1 ? row - 2 * width : row, down2 = y + 2 < height ? row + 2 * width : row;
    int above[PIXELS + 6], below[PIXELS + 6];
#pragma unroll
    for (int k = 0; k < PIXELS + 6; k++) {
        int x = min(max(x0 + k - 3, 0), width - 1);
        above[k] = now[up + x], below[k] = now[down + x];
    }
    Run made, kept;
#pragma unroll
    for (int p = 0; p < PIXELS; p++) {
        const int *a = above + p + 3, *b = below + p + 3, x = x0 + p, c = *a, e = *b;
        auto cost = [&](int j) { return abs(a[j - 1] - b[-j - 1]) + abs(a[j] - b[-j]) + abs(a[j + 1] - b[-j + 1]); };
        int best = cost(0) - 1, guess = (c + e) >> 1;
#pragma unroll
        for (int way = -1; way <= 1; way += 2)
            if (cost(way) < best) {
                best = cost(way), guess = (a[way] + b[-way]) >> 1;
                if (cost(2 * way) < best) best = cost(2 * way), guess = (a[2 * way] + b[-2 * way]) >> 1;
            }
        int d = (before[row + x] + now[row + x]) >> 1;
        int motion = max3(abs(before[row + x] - now[row + x]), abs(before[up + x] - c) + abs(before[down + x] - e),
                          abs(after[up + x] - c) + abs(after[down + x] - e)) >> 1;
        int top = ((before[up2 + x] + now[up2 + x]) >> 1) - c, bottom = ((before[down2 + x] + now[down2 + x]) >> 1) - e;
        motion = max3(motion, min3(d - e, d - c, max(top, bottom)), -max3(d - e, d - c, min(top, bottom)));
        made.v[p] = min(max(guess, d - motion), d + motion), kept.v[p] = c;
    }
    *(Run*)(out + blockIdx.z * frame + up + x0) = kept;
    *(Run*)(out + blockIdx.z * frame + row + x0) = made;
}
