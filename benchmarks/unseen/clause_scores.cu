// Local search for weighted MAX-3-SAT: what each of 64 walkers would gain by flipping each variable, and its cost. A
// thread takes CLAUSES clauses for one walker. A warp's lanes are walkers if INTERLEAVED, and otherwise clauses.
constexpr int WALKERS = 64;

extern "C" __global__ void clause_scores(const int4* __restrict__ clauses, const unsigned char* __restrict__ values,
                                         int* gains, int* costs, int variables, int count) {
    __shared__ int cost[WALKERS];
    if (threadIdx.x < WALKERS) cost[threadIdx.x] = 0;
    __syncthreads();
    int id = blockIdx.x * blockDim.x + threadIdx.x, stride = count / CLAUSES, broken = 0;
    int walker = INTERLEAVED ? id % WALKERS : id / stride, first = INTERLEAVED ? id / WALKERS : id % stride;
#pragma unroll
    for (int k = 0; k < CLAUSES; k++) {
        int4 clause = clauses[first + k * stride];
        int literal[3] = {clause.x, clause.y, clause.z}, at[3], satisfied = 0, critical = 0;
        for (int l = 0; l < 3; l++) {
            at[l] = INTERLEAVED ? (literal[l] >> 1) * WALKERS + walker : walker * variables + (literal[l] >> 1);
            if (values[at[l]] != (literal[l] & 1)) satisfied++, critical = at[l];
        }
        if (satisfied == 1) {
            atomicSub(gains + critical, clause.w);
        } else if (satisfied == 0) {
            for (int l = 0; l < 3; l++) atomicAdd(gains + at[l], clause.w);
            broken += clause.w;
        }
    }
    if (broken) atomicAdd(cost + walker, broken);
    __syncthreads();
    if (threadIdx.x < WALKERS && cost[threadIdx.x]) atomicAdd(costs + threadIdx.x, cost[threadIdx.x]);
}
