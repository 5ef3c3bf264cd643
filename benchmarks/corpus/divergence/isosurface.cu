// An isosurface by marching tetrahedra, six to a cell. A block counts its triangles, scans the counts, and writes them
// to a page of its own in fixed point. The host redoes a page that overflows.
__constant__ unsigned char ring[7] = {1, 3, 2, 6, 4, 5, 1};

struct BlockScan {
    int sums[32];
    __device__ int exclusive(int value, int rank) {
        int sum = value;
        for (int step = 1; step < 32; step *= 2) {
            int below = __shfl_up_sync(~0u, sum, step);
            if (rank % 32 >= step) sum += below;
        }
        if (rank % 32 == 31) sums[rank / 32] = sum;
        __syncthreads();
        for (int w = 0; w < rank / 32; w++) sum += sums[w];
        return sum - value;
    }
};

extern "C" __global__ void isosurface(const float* field, ushort4* vertices, int* counts, int m, float iso) {
    __shared__ BlockScan scan;
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int z = blockIdx.z * blockDim.z + threadIdx.z, threads = blockDim.x * blockDim.y * blockDim.z;
    int rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    int page = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x, inside = 0, count = 0;
    float f[8];
    for (int c = 0; c < 8; c++) {
        f[c] = field[((z + c / 4) * m + y + c / 2 % 2) * m + x + c % 2] - iso;
        inside |= (f[c] < 0) << c;
    }
    auto corners = [](int t) { return 0x81 | 1 << ring[t] | 1 << ring[t + 1]; };
    if (inside != 0 && inside != 255)
        for (int t = 0; t < 6; t++) {
            int k = __popc(inside & corners(t));
            count += min(k, 4 - k);
        }
    int first = scan.exclusive(count, rank);
    if (rank == threads - 1) counts[page] = first + count;
    if (count == 0 || first + count > 3 * threads) return;
    ushort4* out = vertices + 3 * ((size_t)page * 3 * threads + first);
    auto cut = [&](int a, int b) {
        float t = f[a] / (f[a] - f[b]);
        auto along = [&](int at, int bit) { return 256 * (at + (1 - t) * (a >> bit & 1) + t * (b >> bit & 1)); };
        return make_ushort4(along(x, 0), along(y, 1), along(z, 2), a * 8 + b);
    };
    auto pop = [](int& set) {
        int c = __ffs(set) - 1;
        set &= set - 1;
        return c;
    };
#pragma unroll UNROLL
    for (int t = 0; t < 6; t++) {
        int in = inside & corners(t), rest = ~inside & corners(t);
        if (!in || !rest) continue;
        if (__popc(in) == 2) {
            int a = pop(in), b = pop(in), c = pop(rest), d = pop(rest);
            ushort4 ad = cut(a, d), bc = cut(b, c);
            out[0] = cut(a, c), out[1] = ad, out[2] = bc, out[3] = bc, out[4] = ad, out[5] = cut(b, d);
            out += 6;
        } else {
            int lone = __popc(in) == 1 ? in : rest, others = corners(t) ^ lone, a = pop(lone);
            for (int k = 0; k < 3; k++) *out++ = cut(a, pop(others));
        }
    }
}
