// A step of a thin plate's vibration: the biharmonic operator on thirteen points.
extern "C" __global__ void plate_bending(const T* __restrict__ now, T* __restrict__ other, const T* __restrict__ stiffness, int pitch) {
    int at = (blockIdx.y * blockDim.y + threadIdx.y + 2) * pitch + blockIdx.x * blockDim.x + threadIdx.x + 32;
    const T* w = now + at;
    T near = w[-1] + w[1] + w[-pitch] + w[pitch], far = w[-2] + w[2] + w[-2 * pitch] + w[2 * pitch];
    T corners = w[-pitch - 1] + w[-pitch + 1] + w[pitch - 1] + w[pitch + 1];
    other[at] = 2 * w[0] - other[at] - stiffness[at] * (20 * w[0] - 8 * near + 2 * corners + far);
}
