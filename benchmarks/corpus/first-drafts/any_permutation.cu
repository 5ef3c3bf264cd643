// Permutes a tensor's axes as frameworks do, by dividing each element's index by sizes that are in memory.
extern "C" __global__ void any_permutation(const short* in, short* out, const long* sizes, const long* strides, int axes) {
    INDEX i = blockIdx.x * (INDEX)blockDim.x + threadIdx.x, rest = i, other = 0;
    for (int axis = 0; axis < axes; axis++) {
        other += rest % (INDEX)sizes[axis] * (INDEX)strides[axis];
        rest /= (INDEX)sizes[axis];
    }
    out[SCATTER ? other : i] = in[SCATTER ? i : other];
}
