// A step of an iteration that reports whether anything moved: by a store, an atomic or a count, from each thread that did.
extern "C" __global__ void found_flag(const float* x, float* next, int* moved, float limit) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    next[i] = fmaxf(x[i], limit);
    if (x[i] >= limit) return;
    if (HOW == 0) *moved = 1;
    if (HOW == 1) atomicExch(moved, 1);
    if (HOW == 2) atomicAdd(moved, 1);
}
