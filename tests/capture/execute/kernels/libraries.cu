// Only the libraries' device code: their kernels' host side needs a runtime.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <curand_kernel.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/agent/single_pass_scan_operators.cuh>
#include <cuda/barrier>
#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
namespace cg = cooperative_groups;

KERNEL sort(float* keys) {
  using Sort = cub::BlockRadixSort<float, 128, 4>;
  __shared__ Sort::TempStorage storage;
  float own[4];
  for (int i = 0; i < 4; i++) own[i] = keys[4 * INDEX + i];
  Sort(storage).Sort(own);
  for (int i = 0; i < 4; i++) keys[4 * INDEX + i] = own[i];
}

using Tiles = cub::ScanTileState<int>;
KERNEL prepare_scan(Tiles tiles, int count) { tiles.InitializeStatus(count); }
KERNEL scan(Tiles tiles, int* values) {
  using Scan = cub::BlockScan<int, 128>;
  using LookBack = cub::TilePrefixCallbackOp<int, cuda::std::plus<>, Tiles>;
  __shared__ Scan::TempStorage storage;
  __shared__ LookBack::TempStorage look_back_storage;
  if (blockIdx.x == 0) {
    int total;
    Scan(storage).InclusiveSum(values[INDEX], values[INDEX], total);
    if (threadIdx.x == 0) tiles.SetInclusive(0, total);
  } else {
    LookBack look_back(tiles, look_back_storage, {}, blockIdx.x);
    Scan(storage).InclusiveSum(values[INDEX], values[INDEX], look_back);
  }
}

KERNEL draw(unsigned* philox, float* normal) {
  curandStatePhilox4_32_10_t counter;
  curand_init(0, 0, 4 * INDEX, &counter);
  ((uint4*)philox)[INDEX] = curand4(&counter);
  curandState state;
  curand_init(7, INDEX, 0, &state);
  normal[INDEX] = curand_normal(&state);
}

// Skipping ahead multiplies by the library's tables of matrices.
KERNEL skip(unsigned* stepped, unsigned* skipped) {
  curandState state;
  curand_init(7, 3, INDEX, &state);
  skipped[INDEX] = curand(&state);
  curand_init(7, 3, 0, &state);
  for (int i = 0; i <= INDEX; i++) stepped[INDEX] = curand(&state);
}

KERNEL rotate(int* values, int rounds, int* sums) {
  cg::grid_group grid = cg::this_grid();
  for (int round = 0; round < rounds; round++) {
    int next = values[(INDEX + 100) % grid.size()];
    grid.sync();
    values[INDEX] = next;
    grid.sync();
  }
  sums[INDEX] = cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), values[INDEX], cg::plus<int>());
}

KERNEL functions(const double* in, double* out, float* single, __half2* halves) {
  double x = in[INDEX], *own = out + 4 * INDEX;
  own[0] = sin(x * 1e6), own[1] = exp(x), own[2] = pow(x, 2.5), own[3] = atan2(x, 3.);
  float y = x, *other = single + 4 * INDEX;
  other[0] = sinf(y * 1e6f), other[1] = expf(y), other[2] = __logf(y), other[3] = tanhf(y);
  halves[INDEX] = __hfma2(halves[INDEX], __floats2half2_rn(2, 3), __float2half2_rn(1));
}

KERNEL copy_ahead(const int4* in, int4* out, int n) {
  __shared__ int4 staged[64];
  __pipeline_memcpy_async(staged + threadIdx.x, in + threadIdx.x, 16, 4);
  if (threadIdx.x >= n)  // from nowhere, but it reads nothing
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, 0;"
                 :: "r"((unsigned)__cvta_generic_to_shared(staged + threadIdx.x)), "l"(0ull));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[threadIdx.x] = staged[63 - threadIdx.x];
}

KERNEL produce(const int* in, int* out, int rounds) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ int box[2][32];
  __shared__ alignas(8) char room[4 * sizeof(Barrier)];
  Barrier *empty = (Barrier*)room, *full = empty + 2;
  if (threadIdx.x < 4) init(empty + threadIdx.x, 64);
  __syncthreads();
  int lane = threadIdx.x % 32, sum = 0;
  if (threadIdx.x < 32) {
    (void)empty[0].arrive(), (void)empty[1].arrive();
    for (int round = 0; round < rounds; round++) {
      full[round % 2].arrive_and_wait();
      sum += round * box[round % 2][31 - lane];
      (void)empty[round % 2].arrive();
    }
    out[lane] = sum;
  } else {
    for (int round = 0; round < rounds; round++) {
      empty[round % 2].arrive_and_wait();
      cuda::memcpy_async(&box[round % 2][lane], in + 32 * round + lane, sizeof(int), full[round % 2]);
      (void)full[round % 2].arrive();
    }
  }
}

KERNEL copy_in_bulk(const int* in, int* out, int rounds) {
  using Barrier = cuda::barrier<cuda::thread_scope_block>;
  __shared__ alignas(16) int staged[64];
  __shared__ alignas(8) char room[sizeof(Barrier)];
  Barrier& barrier = *(Barrier*)room;
  if (threadIdx.x == 0) init(&barrier, 64);
  __syncthreads();
  for (int round = 0; round < rounds; round++) {
    if (threadIdx.x == 63) cuda::memcpy_async(staged, in + 64 * round, cuda::aligned_size_t<16>(256), barrier);
    barrier.arrive_and_wait();
    out[threadIdx.x] += staged[63 - threadIdx.x];
    barrier.arrive_and_wait();
  }
}
