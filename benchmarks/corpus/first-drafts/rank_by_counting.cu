// Each thread goes through a whole list: to count the smaller values, to count them among those before it, or to find its twin.
extern "C" __global__ void rank_by_counting(const int* x, int* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, found = 0;
    for (int j = 0; j < (FORM == 1 ? i : n); j++) {
        if (FORM < 2 && (x[j] < x[i] || (x[j] == x[i] && j < i))) found++;
        if (FORM == 2 && x[j] == x[i] && j != i) {
            found = j;
            break;
        }
    }
    out[FORM == 0 ? found : i] = FORM == 0 ? x[i] : found;
}
