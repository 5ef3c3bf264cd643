#include <cuda_bf16.h>
#include <mma.h>
#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
using namespace nvcuda::wmma;

KERNEL fetch(cudaTextureObject_t* textures, int* out) { out[INDEX] = tex1Dfetch<short>(textures[INDEX % 2], INDEX - 2); }
KERNEL sample(cudaTextureObject_t texture, float2* at, float2* out) {
  out[INDEX] = tex2D<float2>(texture, at[INDEX].x, at[INDEX].y);
}
KERNEL solid(cudaTextureObject_t texture, float3* at, float* out) {
  out[INDEX] = tex3D<float>(texture, at[INDEX].x, at[INDEX].y, at[INDEX].z);
}
KERNEL gather(cudaTextureObject_t texture, cudaTextureObject_t layers, float4* out) {
  out[0] = tex2Dgather<float4>(texture, 2.f, 1.f);
  out[1].x = tex2DLayered<float>(layers, 1.5f, 0.5f, 1);
}
KERNEL shift(cudaSurfaceObject_t from, cudaSurfaceObject_t to) {
  int x = threadIdx.x, y = threadIdx.y;
  int2 texel = surf2Dread<int2>(from, 8 * (x + 1), y, cudaBoundaryModeZero);
  texel.y += surf2Dread<int2>(from, 8 * x, y - 1, cudaBoundaryModeClamp).x;
  surf2Dwrite(texel, to, 8 * x, y);
}

template <int m, int n, int k, class Held, class Factor, class Sum, class A, class B>
__device__ void product(const Held* a, const Held* b, Sum* c, layout_t layout) {
  fragment<matrix_a, m, n, k, Factor, A> left;
  fragment<matrix_b, m, n, k, Factor, B> right;
  fragment<accumulator, m, n, k, Sum> sum;
  load_matrix_sync(left, a, 32), load_matrix_sync(right, b, 32), load_matrix_sync(sum, c, 32, layout);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, 32, layout);
}
#define PRODUCT(name, m, n, k, Held, Factor, Sum, A, B, C) \
  KERNEL name(Held* a, Held* b, Sum* c) { product<m, n, k, Held, Factor, Sum, A##_major, B##_major>(a, b, c, mem_##C##_major); }
PRODUCT(halves, 16, 16, 16, half, half, float, row, col, row)
PRODUCT(tall, 32, 8, 16, half, half, half, col, row, col)
PRODUCT(bytes, 8, 32, 16, signed char, signed char, int, row, row, row)
PRODUCT(singles, 16, 16, 8, float, precision::tf32, float, row, row, row)
PRODUCT(doubles, 8, 8, 4, double, double, double, col, col, row)

// Each matrix has 16 elements to a row, and b is 16 x 8.
KERNEL by_hand(const half* a, const half* b, float* c) {
  __shared__ alignas(16) half left[16][16], right[16][16];
  int lane = threadIdx.x;
  for (int i = lane; i < 256; i += 32) left[0][i] = a[i], right[0][i] = b[i];
  __syncwarp();
  unsigned x[4], y[2];
  float d[4] = {};
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
               : "r"((unsigned)__cvta_generic_to_shared(&left[lane % 16][lane / 16 * 8])));
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.b16 {%0, %1}, [%2];" : "=r"(y[0]), "=r"(y[1]) : "l"(right[lane % 16]));
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
      : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
  for (int i = 0; i < 4; i++) c[(lane / 4 + i / 2 * 8) * 8 + lane % 4 * 2 + i % 2] = d[i];
}

KERNEL video(const unsigned* a, const unsigned* b, uint3* out) {
  out[INDEX] = {__vabsdiffu4(a[INDEX], b[INDEX]), __vsads4(a[INDEX], b[INDEX]), __vaddss2(a[INDEX], b[INDEX])};
}
