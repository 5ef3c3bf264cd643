// A filtered sum over four columns of orders. With LAZY, a column is read only for the rows that have passed so far.
extern "C" __global__ void revenue(const int* __restrict__ date, const unsigned char* __restrict__ discount, const int* __restrict__ quantity,
                                   const long long* __restrict__ price, long long* __restrict__ partial, int n, int days) {
    int id = blockIdx.x * blockDim.x + threadIdx.x;
    long long sum = 0;
#pragma unroll 4
    for (int i = id; i < n; i += gridDim.x * blockDim.x) {
        bool due = date[i] >= 365 && date[i] < 365 + days;
        if (LAZY) {
            if (due && discount[i] >= 5 && discount[i] <= 7 && quantity[i] < 24) sum += price[i] * discount[i];
        } else sum += price[i] * (discount[i] * (due & (discount[i] >= 5) & (discount[i] <= 7) & (quantity[i] < 24)));
    }
    for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);
    if (id % 32 == 0) partial[id / 32] = sum;
}
