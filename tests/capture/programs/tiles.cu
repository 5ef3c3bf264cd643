// Each block fetches one tile of a matrix through a tensor map.
#include <cuda.h>
#include <cudaTypedefs.h>

#include <cuda/barrier>

__global__ void copy_tile(const __grid_constant__ CUtensorMap map, float* out) {
    __shared__ alignas(128) float tile[64][64];
#pragma nv_diag_suppress static_var_with_dynamic_init
    __shared__ cuda::barrier<cuda::thread_scope_block> full;
    if (threadIdx.x == 0) {
        init(&full, 1);
        cuda::device::experimental::cp_async_bulk_tensor_2d_global_to_shared(tile, &map, 64 * blockIdx.x, 64 * blockIdx.y, full);
        full.wait(cuda::device::barrier_arrive_tx(full, 1, sizeof tile));
    }
    __syncthreads();
    out[(blockIdx.y * gridDim.x + blockIdx.x) * 64 + threadIdx.x] = tile[5][threadIdx.x];
}

int main() {
    float *in, *out;
    cudaMalloc(&in, 4 << 26), cudaMalloc(&out, 4 << 20);
    PFN_cuTensorMapEncodeTiled_v12000 encode;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void**)&encode, 12000, cudaEnableDefault);
    CUtensorMap map;
    cuuint64_t sizes[] = {8192, 8192}, strides[] = {4 * 8192};
    cuuint32_t box[] = {64, 64}, steps[] = {1, 1};
    encode(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, in, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
           CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    cudaLaunchAttribute pairs{cudaLaunchAttributeClusterDimension};
    pairs.val.clusterDim = {2, 1, 1};
    cudaLaunchConfig_t how{dim3(128, 128), 64, 0, 0, &pairs, 1};
    return cudaLaunchKernelEx(&how, copy_tile, map, out);
}
