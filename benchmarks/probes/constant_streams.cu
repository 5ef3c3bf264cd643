// Every thread goes through the same `count` constants of 16 B, with WORK multiply-adds for each.
__constant__ float4 table[2048];

extern "C" __global__ void constant_streams(float* out, int count) {
    unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
    float x = t, sum = 0;
#pragma unroll 4
    for (int k = 0; k < count; k++) {
        float4 c = table[k];
        float y = (x - c.x) * c.y + c.z;
        for (int j = 0; j < WORK; j++) y = fmaf(y, y, x);
        sum += y * c.w;
    }
    out[t] = sum;
}
