// Radiation in a climate model: optical depths at 16 quadrature points in each of eight bands, interpolated in a table
// over pressure, temperature and the mix of a band's two gases. A thread takes BANDS bands; WIDE texels hold 4 points.
constexpr int POINTS = 16, MIXES = 9, TEMPERATURES = 14, PRESSURES = 60;

__device__ int locate(float x, int n, float& fraction) {
    int i = min(max((int)x, 0), n - 2);
    fraction = x - i;
    return i;
}

extern "C" __global__ void gas_optics(cudaTextureObject_t table, cudaTextureObject_t wide_table, const float* pressure,
                                      const float* temperature, const float* amounts, const int2* key_gases, float* tau,
                                      int sites, int layers) {
    size_t cells = (size_t)sites * layers, cell = blockIdx.y * sites + blockIdx.x * blockDim.x + threadIdx.x;
    float fp, ft, fm;
    int ip = locate((11.6f - logf(pressure[cell])) / 0.2f, PRESSURES, fp);
    int it = locate((temperature[cell] - 160) / 15, TEMPERATURES, ft);
    for (int band = blockIdx.z * BANDS; band < (blockIdx.z + 1) * BANDS; band++) {
        float major = amounts[key_gases[band].x * cells + cell];
        float total = major + amounts[key_gases[band].y * cells + cell];
        int im = locate(major / total * (MIXES - 1), MIXES, fm);
        for (int g = band * POINTS; g < (band + 1) * POINTS; g += WIDE ? 4 : 1) {
            float k[4] = {};
#pragma unroll
            for (int c = 0; c < 8; c++) {
                float weight = (c & 1 ? fm : 1 - fm) * (c & 2 ? ft : 1 - ft) * (c & 4 ? fp : 1 - fp);
                float y = (it + c / 2 % 2) * MIXES + im + c % 2 + 0.5f, z = ip + c / 4 + 0.5f;
                if (WIDE) {
                    float4 v = tex3D<float4>(wide_table, g / 4 + 0.5f, y, z);
                    k[0] += weight * v.x, k[1] += weight * v.y, k[2] += weight * v.z, k[3] += weight * v.w;
                } else {
                    k[0] += weight * tex3D<float>(table, g + 0.5f, y, z);
                }
            }
            for (int e = 0; e < (WIDE ? 4 : 1); e++) tau[(g + e) * cells + cell] = total * k[e];
        }
    }
}
