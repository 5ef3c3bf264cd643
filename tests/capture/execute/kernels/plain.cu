#include <cassert>
#include <cstdio>
#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL product(const float* a, const float* b, float* out, int n) {
  __shared__ float left[16][16], right[16][16];
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
  for (int first = 0; first < n; first += 16) {
    left[threadIdx.y][threadIdx.x] = a[y * n + first + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * n + x];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  out[y * n + x] = sum;
}

KERNEL indices(int* out) {
  int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  int* own = out + 6 * (block * blockDim.x * blockDim.y * blockDim.z + thread);
  own[0] = blockIdx.z, own[1] = blockIdx.y, own[2] = blockIdx.x;
  own[3] = threadIdx.z, own[4] = threadIdx.y, own[5] = threadIdx.x;
}

KERNEL collatz(int* steps, int n) {
  if (INDEX >= n) return;
  int count = 0;
  for (long long x = INDEX + 1; x != 1; count++) x = x % 2 ? 3 * x + 1 : x / 2;
  steps[INDEX] = count;
}

// The last warp relies on its lanes being in step.
KERNEL old_sum(const int* in, int* out) {
  extern __shared__ int partial[];
  int t = threadIdx.x;
  partial[t] = in[INDEX];
  __syncthreads();
  for (int half = blockDim.x / 2; half > 32; half /= 2) {
    if (t >= half) return;
    partial[t] += partial[t + half];
    __syncthreads();
  }
  volatile int* v = partial;
  if (t < 32)
    for (int half = 32; half; half /= 2) v[t] += v[t + half];
  if (t == 0) out[blockIdx.x] = v[0];
}

KERNEL histogram(const unsigned char* in, int* counts, double* total, int rounds) {
  __shared__ int own[256];
  own[threadIdx.x] = 0;
  __syncthreads();
  for (int round = 0; round < rounds; round++) atomicAdd(own + in[INDEX], 1), atomicAdd(total, in[INDEX]);
  __syncthreads();
  atomicAdd(counts + threadIdx.x, own[threadIdx.x]);
}

KERNEL enqueue(int* queue, int* length) { queue[atomicAdd(length, 1)] = INDEX; }

KERNEL votes(const int* in, int* out) {
  int x = in[INDEX], *own = out + 4 * INDEX;
  own[0] = __syncthreads_count(x & 1);
  if (x & 2) own[1] = __activemask();
  __syncwarp();
  own[2] = __reduce_add_sync(threadIdx.x & 16 ? 0xffff0000 : 0xffff, x);
  own[3] = __shfl_xor_sync(~0u, x, 5);
}

// Each half of a warp reads what the other wrote in its own branch.
KERNEL meet_in_branches(int* out) {
  __shared__ volatile int box[2];
  if (threadIdx.x < 16) {
    box[0] = 7;
    asm volatile("bar.warp.sync -1; // first" ::: "memory");
    out[threadIdx.x] = box[1];
  } else {
    box[1] = 9;
    asm volatile("bar.warp.sync -1; // second" ::: "memory");
    out[threadIdx.x] = 2 * box[0];
  }
}

KERNEL shuffle_in_branches(int* out) {
  int x = threadIdx.x, y = 100 + x;
  unsigned odd;
  if (x % 2) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, 1, 31, -1; // first" : "+r"(x));
    odd = __ballot_sync(~0u, x < 108);
  } else {
    asm volatile("shfl.sync.bfly.b32 %0, %0, 3, 31, -1; // second" : "+r"(y));
    x = y;
    asm volatile("vote.sync.ballot.b32 %0, 0, -1;" : "=r"(odd));
  }
  out[threadIdx.x] = x, out[32] = odd;
}

KERNEL hand_over(int* out, int rounds) {
  __shared__ volatile int box[32];
  int lane = threadIdx.x % 32, sum = 0;
  if (threadIdx.x < 32) {
    for (int round = 0; round < rounds; round++) {
      asm volatile("bar.sync 1, 64;");
      sum += box[lane];
      asm volatile("bar.arrive 2, 64;");
    }
    out[lane] = sum;
  } else {
    for (int round = 0; round < rounds; round++) {
      box[lane] = round * lane;
      asm volatile("bar.arrive 1, 64;");
      asm volatile("bar.sync 2, 64;");
    }
  }
}

KERNEL locked(int* lock, volatile int* count, int* out) {
  while (atomicCAS(lock, 0, 1)) {}
  *count = *count + 1;
  __threadfence();
  atomicExch(lock, 0);
  out[INDEX] = __reduce_add_sync(~0u, 1);
}

KERNEL chain(volatile int* sums) {
  if (threadIdx.x == 0 && blockIdx.x)
    while (!sums[blockIdx.x - 1]) {}
  if (threadIdx.x == 1) sums[blockIdx.x] = 1 + (blockIdx.x ? sums[blockIdx.x - 1] : 0);
}

KERNEL all_resident(int* arrived, int* out) {
  if (threadIdx.x == 0) {
    atomicAdd(arrived, 1);
    while (atomicAdd(arrived, 0) < gridDim.x) {}
  }
  __syncthreads();
  out[INDEX] = *(volatile int*)arrived;
}

__device__ __noinline__ int fibonacci(int n, int* calls) {
  int own[2] = {0, 0};
  int result = n < 2 ? n : fibonacci(n - 1, own) + fibonacci(n - 2, own + 1);
  *calls = 1 + own[0] + own[1];
  return result;
}
KERNEL recurse(int* out, int* calls, int first) { out[INDEX] = fibonacci(first + INDEX % 13, calls + INDEX); }

struct Shape {
  __device__ virtual int area(int side) = 0;
};
struct Square : Shape {
  __device__ int area(int side) { return side * side; }
};
struct Strip : Shape {
  int width;
  __device__ Strip(int width) : width(width) {}
  __device__ int area(int side) { return side * width; }
};
KERNEL make(Shape** shapes) { shapes[INDEX] = INDEX % 3 ? (Shape*)new Strip(-INDEX) : new Square; }
KERNEL measure(Shape** shapes, int* out) {
  out[INDEX] = shapes[INDEX]->area(INDEX);
  free(shapes[INDEX]);
}

__device__ int twice(int x) { return 2 * x; }
__device__ int negated(int x) { return -x; }
__device__ int (*table[])(int) = {twice, negated};
__constant__ short offsets[4] = {10, -20, 30};
__device__ const short* second = offsets + 1;
struct Settings {
  char tag;
  double scale;
  int picks[4];
};
KERNEL look_up(int* out, Settings settings) {
  int own[8];
  for (int i = 0; i < 8; i++) own[i] = table[INDEX % 2](i) + offsets[i % 4] + *second;
  out[INDEX] = own[settings.picks[INDEX % 4]] * settings.scale + settings.tag;
}

KERNEL say() {
  if (threadIdx.x < 2)
    printf("%d:%-3u|%5.2f %s %c %llx %*d%%\n", -(int)blockIdx.x, threadIdx.x, 1.5f, "so", 'x', 1ull << 40, 3, 7);
}
KERNEL insist(int n) { assert(INDEX < n); }
KERNEL poke(int* out, long long at) { out[at + INDEX] = 1; }
KERNEL peek(int* in, long long at) { in[0] = in[at]; }
KERNEL poke_shared(int* out, int at) {
  __shared__ int own[32];
  own[threadIdx.x + at] = 1;
  __syncthreads();
  out[threadIdx.x] = own[threadIdx.x];
}
KERNEL forever(volatile int* flag) { while (!*flag) {} }
KERNEL unknown(int* out, int n) {
  if (n) asm volatile("mov.u32 %0, %%pm0;" : "=r"(*out));
}
