// HEVC's deblocking filter for luma. A thread holds the 8 x 8 pixels around a corner of the grid, which it moves by
// bytes or WORDS, and filters the two upright segments and then the two level ones.
__constant__ unsigned char betas[52], clips[54];

__device__ __forceinline__ int clip(int v, int low, int high) { return min(max(v, low), high); }

template <int ACROSS, int ALONG>
__device__ __forceinline__ void filter(int* edge, int strength, int qp) {
    if (!strength) return;
    int beta = betas[qp], tc = clips[qp + 2 * strength - 2];
    auto p = [&](int line, int k) -> int& { return edge[line * ALONG - (k + 1) * ACROSS]; };
    auto q = [&](int line, int k) -> int& { return edge[line * ALONG + k * ACROSS]; };
    auto bend_p = [&](int l) { return abs(p(l, 2) - 2 * p(l, 1) + p(l, 0)); };
    auto bend_q = [&](int l) { return abs(q(l, 2) - 2 * q(l, 1) + q(l, 0)); };
    auto flat = [&](int l) {
        return 2 * (bend_p(l) + bend_q(l)) < beta / 4 && abs(p(l, 3) - p(l, 0)) + abs(q(l, 3) - q(l, 0)) < beta / 8 &&
               abs(p(l, 0) - q(l, 0)) < (5 * tc + 1) / 2;
    };
    int dp = bend_p(0) + bend_p(3), dq = bend_q(0) + bend_q(3), side = (beta + beta / 2) / 8;
    if (dp + dq >= beta) return;
    bool strong = flat(0) && flat(3);
    auto move = [&](int& v, int to) { v = clip(to, v - 2 * tc, v + 2 * tc); };
#pragma unroll
    for (int l = 0; l < 4; l++) {
        int p0 = p(l, 0), p1 = p(l, 1), p2 = p(l, 2), q0 = q(l, 0), q1 = q(l, 1), q2 = q(l, 2);
        if (strong) {
            int a = p1 + p0 + q0, b = p0 + q0 + q1;
            move(p(l, 0), (p2 + 2 * a + q1 + 4) >> 3), move(q(l, 0), (q2 + 2 * b + p1 + 4) >> 3);
            move(p(l, 1), (p2 + a + 2) >> 2), move(q(l, 1), (q2 + b + 2) >> 2);
            move(p(l, 2), (2 * p(l, 3) + 3 * p2 + a + 4) >> 3), move(q(l, 2), (2 * q(l, 3) + 3 * q2 + b + 4) >> 3);
            continue;
        }
        int delta = (9 * (q0 - p0) - 3 * (q1 - p1) + 8) >> 4;
        if (abs(delta) >= 10 * tc) continue;
        delta = clip(delta, -tc, tc);
        p(l, 0) = clip(p0 + delta, 0, 255), q(l, 0) = clip(q0 - delta, 0, 255);
        if (dp < side) p(l, 1) = clip(p1 + clip((((p2 + p0 + 1) >> 1) - p1 + delta) >> 1, -tc / 2, tc / 2), 0, 255);
        if (dq < side) q(l, 1) = clip(q1 + clip((((q2 + q0 + 1) >> 1) - q1 - delta) >> 1, -tc / 2, tc / 2), 0, 255);
    }
}

extern "C" __global__ void __launch_bounds__(256)
deblock(const unsigned char* __restrict__ in, const uchar4* __restrict__ strengths,
        const unsigned char* __restrict__ quantisers, unsigned char* __restrict__ out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x + 1, y = blockIdx.y * blockDim.y + threadIdx.y + 1, v[64];
    if (x >= width / 8 || y >= height / 8) return;
    int corner = (blockIdx.z * (height / 8) + y) * (width / 8) + x;
    int origin = (blockIdx.z * height + 8 * y - 4) * width + 8 * x - 4;
#pragma unroll
    for (int i = 0; i < 64; i += 4) {
        const unsigned char* s = in + origin + i / 8 * width + i % 8;
        uchar4 w = WORDS ? *(const uchar4*)s : make_uchar4(s[0], s[1], s[2], s[3]);
        v[i] = w.x, v[i + 1] = w.y, v[i + 2] = w.z, v[i + 3] = w.w;
    }
    uchar4 bs = strengths[corner];
    int se = quantisers[corner], sw = quantisers[corner - 1];
    int ne = quantisers[corner - width / 8], nw = quantisers[corner - width / 8 - 1];
    filter<1, 8>(v + 4, bs.x, (nw + ne + 1) / 2);
    filter<1, 8>(v + 36, bs.y, (sw + se + 1) / 2);
    filter<8, 1>(v + 32, bs.z, (nw + sw + 1) / 2);
    filter<8, 1>(v + 36, bs.w, (ne + se + 1) / 2);
#pragma unroll
    for (int i = 0; i < 64; i += 4) {
        unsigned char* d = out + origin + i / 8 * width + i % 8;
        if (WORDS) *(uchar4*)d = make_uchar4(v[i], v[i + 1], v[i + 2], v[i + 3]);
        else d[0] = v[i], d[1] = v[i + 1], d[2] = v[i + 2], d[3] = v[i + 3];
    }
}
