// The pricing step of cutting stock: a block solves a 0/1 knapsack for every capacity below 4096, notes its choices as
// bits, and traces them back. It alternates between TWO_ROWS, or updates one from registers.
constexpr int CAPACITY = 4096;

template <typename Value, int BLOCK>
__global__ void __launch_bounds__(BLOCK)
knapsack(const short2* goods, unsigned* choices, unsigned char* packed, int* worth, int items) {
    constexpr int CELLS = CAPACITY / BLOCK;
    __shared__ Value best[1 + TWO_ROWS][CAPACITY];
    goods += blockIdx.x * items, packed += blockIdx.x * items, choices += blockIdx.x * items * (CAPACITY / 32);
    Value own[CELLS] = {};
    for (int item = 0; item < items; item++) {
        Value* row = best[item & TWO_ROWS];
        short2 good = goods[item];  // its weight and its value
#pragma unroll
        for (int k = 0; k < CELLS; k++) row[k * BLOCK + threadIdx.x] = own[k];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < CELLS; k++) {
            int room = k * BLOCK + threadIdx.x;
            Value with = room >= good.x ? row[room - good.x] + good.y : 0;
            unsigned taken = __ballot_sync(~0u, with > own[k]);
            if (with > own[k]) own[k] = with;
            if (threadIdx.x % 32 == 0) choices[(item * CAPACITY + room) / 32] = taken;
        }
        if (!TWO_ROWS) __syncthreads();
    }
    __syncthreads();
    if (threadIdx.x != BLOCK - 1) return;
    worth[blockIdx.x] = own[CELLS - 1];
    for (int item = items - 1, room = CAPACITY - 1; item >= 0; item--) {
        bool taken = choices[(item * CAPACITY + room) / 32] >> room % 32 & 1;
        packed[item] = taken;
        if (taken) room -= goods[item].x;
    }
}
