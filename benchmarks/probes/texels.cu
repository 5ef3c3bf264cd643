// Fetches from a square or a CUBE of texels. A warp covers `across` by 32 / `across` places, `apart` texels from each other,
// and each thread makes `taps` fetches, each one texel further along the axis `down`.
extern "C" __global__ void texels(cudaTextureObject_t image, float* out, int side, int across, int apart, int taps, int down) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x, lane = t % 32, warp = t / 32, in_row = side / (across * apart);
    unsigned x = (warp % in_row * across + lane % across) * apart, y = (warp / in_row * (32 / across) + lane / across) * apart;
    float u = x + 0.7f, v = y % side + 0.7f, w = y / side % side + 0.7f, du = down == 0, dv = down == 1, dw = down == 2, sum = 0;
#pragma unroll 4
    for (int k = 0; k < taps; k++, u += du, v += dv, w += dw) {
        T texel = CUBE ? tex3D<T>(image, u, v, w) : tex2D<T>(image, u, v);
        for (int c = 0; c < sizeof(T) / sizeof(PART); c++) sum += ((PART*)&texel)[c];
    }
    if (sum == -1) *out = sum;
}
