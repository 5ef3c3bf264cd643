// Access patterns whose counts can be worked out by hand.
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
extern "C" {
__global__ void strided(const float* in, float* out, int stride, int offset) { out[THREAD] = in[THREAD * stride + offset]; }

__global__ void banks(float* out, int stride) {
    __shared__ float tile[32 * 33];
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[THREAD] = tile[threadIdx.x * stride];
}

__global__ void product(const float* a, const float* b, float* c, int n) {
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + THREAD];
    c[row * n + THREAD] = sum;
}

__global__ void rows(const float* in, float* out, int n) {
    int at = (blockIdx.y * blockDim.y + threadIdx.y + 1) * n + THREAD;
    out[at] = in[at - n] + in[at] + in[at + n];
}

__global__ void lookup(const float* table, const int* index, float* out) { out[THREAD] = table[index[THREAD]]; }

__global__ void count(const int* keys, int* counts) { atomicAdd(counts + keys[THREAD], keys[THREAD]); }

__global__ void tickets(const int* keys, int* counts, int* out) { out[THREAD] = atomicAdd(counts + keys[THREAD], keys[THREAD]); }

__global__ void fields(float* out) {
    out[2 * THREAD] = 1;
    out[2 * THREAD + 1] = 2;
}

__global__ void spaced_fields(const float* in, float* out, int way, int fields) {
    if (way == 0) {
        out[2 * THREAD] = 1;
        out[2 * THREAD + 1] = sqrtf(THREAD);
    } else if (way == 1) {
        out[2 * THREAD] = 1;
        out[2 * THREAD + 1] = in[THREAD];
    } else {
#pragma unroll 1
        for (int field = 0; field < fields; field++) out[2 * THREAD + field] = 1;
    }
}

__global__ void columns(const float* in, float* out) {
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < 4; k++) sum += in[32 * THREAD + 8 * k];
    out[THREAD] = sum;
}

__global__ void trips(const int* counts, float* out, int wait) {
    float x = threadIdx.x;
#pragma unroll 1
    for (int k = 0; k < counts[THREAD / 32]; k++) x = x * x + 1;
    if (wait) __syncthreads();
    out[THREAD] = x;
}

__global__ void again(const float* in, float* out, int way) {
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < 8; k++) {
        const float* from = in + (THREAD ^ k);
        sum += way == 0 ? *from : way == 1 ? __ldcg(from) : *(const volatile float*)from;
    }
    out[THREAD] = sum;
}

__global__ void corners(const float* map, const int* places, float* out) {
    int place = places[blockIdx.x];
    out[THREAD] = map[place * 32 + threadIdx.x] + map[place * place % 4093 * 32 + threadIdx.x];
}

__global__ void both_ways(const float* in, float* out) {
    out[THREAD] = in[THREAD] + in[(gridDim.x - 1 - blockIdx.x) * 32 + threadIdx.x];
}

__global__ void coin_tosses(const int* coins, float* out, int tosses) {
    float x = out[THREAD];
#pragma unroll 1
    for (int k = 0; k < tosses; k++)
        if (coins[THREAD / 32 * tosses + k])
#pragma unroll
            for (int j = 0; j < 64; j++) x = x * x + 1;
    out[THREAD] = x;
}

__global__ void round_robin(int* counts, int words) {
    if (threadIdx.x == 0) atomicAdd(counts + blockIdx.x % words, 1);
}

__global__ void copy_async(const float4* in, float* out, int pad, int swap) {
    __shared__ float4 tile[48];
    unsigned to = __cvta_generic_to_shared(tile + (threadIdx.x ^ swap) + threadIdx.x / 4 * pad);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16; cp.async.wait_all;" ::"r"(to), "l"(in + THREAD) : "memory");
    __syncthreads();
    out[THREAD] = tile[0].x;
}

// The assembler cannot tell where `table` lies.
__global__ void either_space(const float* in, float* out, int staged, int stride) {
    __shared__ float tile[1024];
    tile[threadIdx.x] = in[THREAD];
    __syncwarp();
    const float* table = staged ? tile : in;
    out[THREAD] = table[threadIdx.x * stride];
}

__global__ void own_pairs(float2* out, int step) {
    float2 own[128] = {};  // too many for registers
    own[threadIdx.x * step % 32] = make_float2(step, 1);
    out[THREAD] = own[threadIdx.x * step * 3 % 32];
}

__global__ void planes(const float* in, const int* places, float* out, int plane) {
    float sum = 0;
    for (int k = 0; k < 4; k++) sum += in[k * plane + places[THREAD]];
    out[THREAD] = sum;
}

__global__ void laps(const float* in, float* out, unsigned count, unsigned laps) {
    float sum = 0;
    for (unsigned i = THREAD; i < count * laps; i += gridDim.x * blockDim.x) sum += in[i % count];
    out[THREAD] = sum;
}

__global__ void ragged_lines(const float* in, float* out) {
    if (threadIdx.x < (blockIdx.x % 64 < 48 ? 32 : 4)) out[THREAD] = in[32 * THREAD];
}
}

struct Shape {
    __device__ virtual float area(float x) const = 0;
};
template <int POWER> struct Power : Shape {
    __device__ float area(float x) const override {
        for (int k = 0; k < POWER; k++) x = fmaf(x, x, 1);
        return x;
    }
};

extern "C" __global__ void virtual_calls(float* data, int kinds) {
    Power<20> small;
    Power<50> large;
    const Shape* shapes[] = {&small, &large};
    data[THREAD] = shapes[threadIdx.x % kinds]->area(data[THREAD]);
}
