// Each thread copies its list and sorts it where it lies in global memory: by insertion, by selection or by bubbling.
extern "C" __global__ void sort_in_memory(const float* in, float* out, int n, int list_stride, int step) {
    int first = (blockIdx.x * blockDim.x + threadIdx.x) * list_stride;
    auto at = [&](int i) -> float& { return out[first + i * step]; };
    auto swap = [&](int i, int j) {
        float kept = at(i);
        at(i) = at(j), at(j) = kept;
    };
    for (int i = 0; i < n; i++) at(i) = in[first + i * step];
    for (int i = 1; i < n; i++) {
        if (METHOD == 0) {
            float key = at(i);
            int j = i;
            for (; j > 0 && at(j - 1) > key; j--) at(j) = at(j - 1);
            at(j) = key;
        } else if (METHOD == 1) {
            int least = i - 1;
            for (int j = i; j < n; j++)
                if (at(j) < at(least)) least = j;
            swap(i - 1, least);
        } else {
            for (int j = 0; j < n - i; j++)
                if (at(j) > at(j + 1)) swap(j, j + 1);
        }
    }
}
