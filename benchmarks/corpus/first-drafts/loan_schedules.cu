// The interest and the balance of each loan in each month. A thread takes a loan, and the months lie BY_MONTH or loan by loan.
extern "C" __global__ void loan_schedules(const float4* __restrict__ loans, const float* __restrict__ index_rates,
                                          float2* __restrict__ schedule, int count, int months) {
    int loan = blockIdx.x * blockDim.x + threadIdx.x;
    float4 terms = loans[loan];  // the balance, the margin, the cap and the payment
    float balance = terms.x;
    for (int month = 0; month < months; month++) {
        float interest = balance * fminf(index_rates[month] + terms.y, terms.z) / 12;
        balance = fmaxf(balance + interest - terms.w, 1);
        schedule[BY_MONTH ? (size_t)month * count + loan : (size_t)loan * months + month] = {interest, balance};
    }
}
