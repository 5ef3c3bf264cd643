// The bidding phase of Bertsekas's auction for sparse assignment: LANES threads find a bidder's two best objects, and
// bid for the first. A WIDE bid carries the bidder's number; otherwise a later pass matches the offers.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

struct Market {
    const int *starts, *objects;
    const float *values, *prices;
};

extern "C" __global__ void auction(Market market, const int* owned, unsigned long long* bids, unsigned* demand,
                                   float* offers, float epsilon) {
    auto team = cg::tiled_partition<LANES>(cg::this_thread_block());
    int bidder = cg::this_grid().thread_rank() / LANES;
    if (owned[bidder] >= 0) return;
    float best = -1, second = -1;
    int choice = -1;
    for (int e = market.starts[bidder] + team.thread_rank(); e < market.starts[bidder + 1]; e += team.size()) {
        int object = market.objects[e];
        float profit = market.values[e] - market.prices[object];
        if (profit > best) second = best, best = profit, choice = object;
        else second = fmaxf(second, profit);
    }
    for (int step = LANES / 2; step > 0; step /= 2) {
        float rival = team.shfl_down(best, step), runner_up = team.shfl_down(second, step);
        int other = team.shfl_down(choice, step);
        second = fmaxf(fmaxf(second, runner_up), fminf(best, rival));
        if (rival > best) best = rival, choice = other;
    }
    if (team.thread_rank() != 0 || choice < 0) return;
    float bid = market.prices[choice] + best - second + epsilon;
    if (WIDE) atomicMax(bids + choice, (unsigned long long)__float_as_uint(bid) << 32 | bidder);
    else atomicMax((int*)bids + choice, __float_as_int(bid)), offers[bidder] = bid;
    atomicAdd(demand + choice, 1);
}
