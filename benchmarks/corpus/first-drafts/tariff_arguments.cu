// Bills by a tariff that is a large argument, indexed in place, or copied and handed to a function that is not inlined.
struct Tariff {
    float rate[BANDS], standing[BANDS], cap[BANDS];
};

#if HELPER
__noinline__
#endif
__device__ float bill(const Tariff& tariff, int band, float used) {
    return fminf(tariff.cap[band], tariff.standing[band] + tariff.rate[band] * used);
}

extern "C" __global__ void tariff_arguments(const int* band, const float* used, float* bills, Tariff tariff) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bills[i] = bill(tariff, band[i], used[i]);
}
