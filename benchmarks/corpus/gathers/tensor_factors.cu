// A step of factorising a sparse tensor of three modes: each slice sums its entries times the products of their rows in the other
// two factors. A thread takes VEC of the 32 columns, and UNROLL entries at a time.
constexpr int LANES = 32 / VEC, UNROLLED = UNROLL;
struct alignas(4 * VEC) Pack { float value[VEC]; };

extern "C" __global__ void tensor_factors(const int* __restrict__ first, const int2* __restrict__ places,
                                          const float* __restrict__ values, const Pack* __restrict__ items,
                                          const Pack* __restrict__ days, Pack* __restrict__ out) {
    int t = blockIdx.x * blockDim.x + threadIdx.x, slice = t / LANES, lane = t % LANES, end = first[slice + 1];
    Pack sum = {};
#pragma unroll UNROLLED
    for (int e = first[slice]; e < end; e++) {
        int2 place = places[e];
        float value = values[e];
        Pack item = items[place.x * LANES + lane], day = days[place.y * LANES + lane];
        for (int v = 0; v < VEC; v++) sum.value[v] += value * item.value[v] * day.value[v];
    }
    out[t] = sum;
}
