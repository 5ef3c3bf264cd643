extern __device__ float4 mass_over_cube(float4 at);

__global__ void accelerate(const float4* at, float4* speed, int n) {
    __shared__ float4 tile[128];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 own = at[i], sum = speed[i];
    float soft = mass_over_cube(make_float4(0, 0, 0, 0)).w;
    for (int first = 0; first < n; first += 128) {
        __syncthreads();
        tile[threadIdx.x] = at[first + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 128; j++) {
            float x = tile[j].x - own.x, y = tile[j].y - own.y, z = tile[j].z - own.z;
            float inverse = rsqrtf(x * x + y * y + z * z + soft), pull = tile[j].w * inverse * inverse * inverse;
            sum.x += x * pull, sum.y += y * pull, sum.z += z * pull;
        }
    }
    speed[i] = sum;
}

__global__ void drift(float4* at, const float4* speed) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    at[i].x += speed[i].x, at[i].y += speed[i].y, at[i].z += speed[i].z;
}

void step(float4* at, float4* speed, int n) {
    accelerate<<<n / 128, 128>>>(at, speed, n);
    drift<<<n / 256, 256>>>(at, speed);
}
