// Catastrophe risk: LANES threads look up each event of a simulated year in twelve books' loss tables, and apply the
// books' terms and then the layer's. Losses lie by book or BY_EVENT.
#define BOOKS 12

struct Terms {
    float exchange_rate, deductible, limit, share;
};

struct Layer {
    float event_retention, event_limit, year_retention, year_limit;
};

__constant__ Terms terms[BOOKS];

extern "C" __global__ void reinsurance(const int* first, const int* events, const float* losses, double* year_loss,
                                       float* worst_event, int catalogue, Layer layer) {
    int year = (blockIdx.x * blockDim.x + threadIdx.x) / LANES, lane = threadIdx.x % LANES;
    double total = 0;
    float worst = 0;
    for (int e = first[year] + lane; e < first[year + 1]; e += LANES) {
        size_t event = events[e];
        float gross = 0;
        for (int b = 0; b < BOOKS; b++) {
            float loss = BY_EVENT ? losses[event * BOOKS + b] : losses[(size_t)b * catalogue + event];
            if (loss > 0) {
                loss = loss * terms[b].exchange_rate - terms[b].deductible;
                gross += terms[b].share * fminf(fmaxf(loss, 0), terms[b].limit);
            }
        }
        float ceded = fminf(fmaxf(gross - layer.event_retention, 0), layer.event_limit);
        total += ceded;
        worst = fmaxf(worst, ceded);
    }
    for (int step = LANES / 2; step > 0; step /= 2) {
        total += __shfl_down_sync(0xffffffff, total, step, LANES);
        worst = fmaxf(worst, __shfl_down_sync(0xffffffff, worst, step, LANES));
    }
    if (lane == 0) {
        year_loss[year] = fmin(fmax(total - layer.year_retention, 0.0), (double)layer.year_limit);
        worst_event[year] = worst;
    }
}
