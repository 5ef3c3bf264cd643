// The likeliest token of each row and its probability, with CUB's reductions of pairs and of sums.
#include <cub/block/block_reduce.cuh>
#include <cub/thread/thread_operators.cuh>

using Pair = cub::KeyValuePair<int, float>;

extern "C" __global__ void __launch_bounds__(THREADS) best_token(const float* logits, int* token, float* chance, int vocabulary) {
    using Best = cub::BlockReduce<Pair, THREADS, cub::METHOD>;
    using Sum = cub::BlockReduce<float, THREADS, cub::METHOD>;
    __shared__ Best::TempStorage best_room;
    __shared__ Sum::TempStorage sum_room;
    __shared__ float largest;
    const float* row = logits + size_t(blockIdx.x) * vocabulary;
    Pair own(0, -1e30f);
    for (int k = threadIdx.x; k < vocabulary; k += THREADS) own = cub::ArgMax()(Pair(k, row[k]), own);
    own = Best(best_room).Reduce(own, cub::ArgMax());
    if (threadIdx.x == 0) largest = own.value, token[blockIdx.x] = own.key;
    __syncthreads();
    float sum = 0;
    for (int k = threadIdx.x; k < vocabulary; k += THREADS) sum += expf(row[k] - largest);
    sum = Sum(sum_room).Sum(sum);
    if (threadIdx.x == 0) chance[blockIdx.x] = 1 / sum;
}
