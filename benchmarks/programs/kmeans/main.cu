// k-means in one cooperative kernel for each round, on a grid that the occupancy gives, with asynchronous allocations.
#include <cooperative_groups.h>

#include <cstdio>
#include <random>
#include <vector>

constexpr int K = 32;
__device__ int sums[K][3], moved;
__device__ int2 centres[K];

__global__ void round_of(const int2* points, int* homes, int n) {
    __shared__ int own[K][3];
    __shared__ int2 near[K];
    if (threadIdx.x < K) near[threadIdx.x] = centres[threadIdx.x];
    if (threadIdx.x < 3 * K) own[threadIdx.x / 3][threadIdx.x % 3] = 0;
    __syncthreads();
    int changes = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
        int2 p = points[i];
        int best = 0, least = 1 << 30;
        for (int k = 0; k < K; k++) {
            int x = p.x - near[k].x, y = p.y - near[k].y;
            if (x * x + y * y < least) least = x * x + y * y, best = k;
        }
        changes += homes[i] != best, homes[i] = best;
        atomicAdd(&own[best][0], p.x), atomicAdd(&own[best][1], p.y), atomicAdd(&own[best][2], 1);
    }
    changes = __reduce_add_sync(~0u, changes);
    if (threadIdx.x % 32 == 0) atomicAdd(&moved, changes);
    __syncthreads();
    if (threadIdx.x < 3 * K) atomicAdd(&sums[threadIdx.x / 3][threadIdx.x % 3], own[threadIdx.x / 3][threadIdx.x % 3]);
    cooperative_groups::this_grid().sync();
    if (int k = threadIdx.x; blockIdx.x == 0 && k < K) {
        centres[k] = {sums[k][0] / max(1, sums[k][2]), sums[k][1] / max(1, sums[k][2])};
        sums[k][0] = sums[k][1] = sums[k][2] = 0;
    }
}

int main() {
    int n = 1 << 21, sms, blocks_each, changes, zero = 0, *homes;
    std::mt19937 random(6);
    std::vector<int2> host(n);
    for (auto& p : host) p.x = random() % 1000, p.y = random() % 1000;
    int2* points;
    cudaMallocAsync(&points, 8 * n, 0), cudaMallocAsync(&homes, 4 * n, 0), cudaMemsetAsync(homes, 0, 4 * n);
    cudaMemcpy(points, host.data(), 8 * n, cudaMemcpyHostToDevice), cudaMemcpyToSymbol(centres, host.data(), 8 * K);
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, round_of, 256, 0);
    void* args[] = {&points, &homes, &n};
    do {
        cudaMemcpyToSymbol(moved, &zero, 4);
        cudaLaunchCooperativeKernel(round_of, sms * blocks_each, 256, args);
        cudaMemcpyFromSymbol(&changes, moved, 4);
        printf("%d moved\n", changes);
    } while (changes > n / 20);
}
