// Each thread takes `size` bytes from the heap, uses them and gives them back, `trips` times.
extern "C" __global__ void heap_calls(unsigned* out, int size, int trips) {
    for (int k = 0; k < trips; k++)
        if (auto own = (volatile unsigned*)malloc(size)) {
            *own = k;
            out[blockIdx.x * blockDim.x + threadIdx.x] = *own;
            free((void*)own);
        }
}
