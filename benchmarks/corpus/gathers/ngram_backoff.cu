// Speech recognition: rescores hypotheses with an n-gram model stored as an automaton. A token is sought among a
// state's sorted arcs, by bisection down to SCAN of them; a miss backs off to a shorter context, and at last to none.
extern "C" __global__ void ngram_backoff(const unsigned short* __restrict__ tokens, const int* __restrict__ lengths,
                                         const int* __restrict__ first_arc, const unsigned short* __restrict__ labels,
                                         const float* __restrict__ arc_cost, const int* __restrict__ arc_state,
                                         const int* __restrict__ back_state, const float* __restrict__ back_cost,
                                         const float* __restrict__ unigram, float* __restrict__ costs, int n) {
    const int h = blockIdx.x * blockDim.x + threadIdx.x, length = lengths[h];
    int state = 0;
    float cost = 0;
    for (int t = 0; t < length; ++t) {
        const int token = tokens[TIME_MAJOR ? t * n + h : h * 24 + t];
        int arc = -1;
        while (state != 0) {
            int lo = first_arc[state], hi = first_arc[state + 1];
            while (hi - lo > SCAN) {
                const int mid = (lo + hi) >> 1;
                if (labels[mid] <= token) lo = mid;
                else hi = mid;
            }
            while (lo < hi && labels[lo] < token) ++lo;
            if (lo < hi && labels[lo] == token) {
                arc = lo;
                break;
            }
            cost += back_cost[state], state = back_state[state];
        }
        if (arc >= 0) cost += arc_cost[arc], state = arc_state[arc];
        else cost += unigram[token], state = 4 * (token + 1);
    }
    costs[h] = cost;
}
