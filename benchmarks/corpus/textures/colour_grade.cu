// Colour grading of 10-bit video through a cube of colours, in a texture or in global memory, by tetrahedral interpolation.
// A thread takes PIXELS pixels.
struct alignas(4 * PIXELS) Run { unsigned pixel[PIXELS]; };

extern "C" __global__ void colour_grade(cudaTextureObject_t texture, const int* __restrict__ cube, const Run* __restrict__ frame,
                                        Run* __restrict__ out, int side) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Run run = frame[i];
#pragma unroll
    for (int p = 0; p < PIXELS; p++) {
        int cell[3];
        float f[3], sum[3] = {};
        for (int c = 0; c < 3; c++) {
            float place = (run.pixel[p] >> 10 * c & 1023) * ((side - 1) / 1023.0f);
            cell[c] = min((int)place, side - 2), f[c] = place - cell[c];
        }
        auto add = [&](int r, int g, int b, float weight) {
            r += cell[0], g += cell[1], b += cell[2];
            int colour = TEXTURE ? tex3D<int>(texture, r, g, b) : cube[(b * side + g) * side + r];
            for (int c = 0; c < 3; c++) sum[c] += weight * (colour >> 10 * c & 1023);
        };
        // The path through the cell takes the axes in the order of their fractions.
        int red = (f[0] < f[1]) + (f[0] < f[2]), green = (f[1] <= f[0]) + (f[1] < f[2]), blue = 3 - red - green;
        float most = fmaxf(f[0], fmaxf(f[1], f[2])), least = fminf(f[0], fminf(f[1], f[2])), middle = f[0] + f[1] + f[2] - most - least;
        add(0, 0, 0, 1 - most);
        add(red < 1, green < 1, blue < 1, most - middle);
        add(red < 2, green < 2, blue < 2, middle - least);
        add(1, 1, 1, least);
        run.pixel[p] = __float2uint_rn(sum[0]) | __float2uint_rn(sum[1]) << 10 | __float2uint_rn(sum[2]) << 20;
    }
    out[i] = run;
}
