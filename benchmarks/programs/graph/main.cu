// A CUDA graph that forks into two streams and joins again: the waves of two fields, and their sum.
#include <cstdio>
#include <vector>

__global__ void smooth(const float* in, float* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) out[i] = 0.25f * in[i - 1] + 0.5f * in[i] + 0.25f * in[i + 1];
}

__global__ void damp(const float* in, float* out, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) out[i] = 0.5f * in[i] * in[i];
}

__global__ void combine(const float4* a, const float4* b, float4* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float4 x = a[i], y = b[i];
    out[i] = {x.x - y.x, x.y - y.y, x.z - y.z, x.w - y.w};
}

int main() {
    const int n = 1 << 23;
    float *field, *a, *b, *probe;
    std::vector<float> start(n);
    for (int i = 0; i < n; i++) start[i] = i % 97 / 97.0f;
    cudaMalloc(&field, 4 * n), cudaMalloc(&a, 4 * n), cudaMalloc(&b, 4 * n), cudaMallocHost(&probe, 16);
    cudaMemcpy(field, start.data(), 4 * n, cudaMemcpyHostToDevice), cudaMemset(a, 0, 4 * n);
    cudaStream_t first, second;
    cudaEvent_t fork, joined;
    cudaStreamCreate(&first), cudaStreamCreate(&second), cudaEventCreate(&fork), cudaEventCreate(&joined);
    cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
    cudaEventRecord(fork, first), cudaStreamWaitEvent(second, fork);
    smooth<<<n / 256, 256, 0, first>>>(field, a, n);
    damp<<<4096, 256, 0, second>>>(field, b, n);
    cudaEventRecord(joined, second), cudaStreamWaitEvent(first, joined);
    combine<<<n / 1024, 256, 0, first>>>((float4*)a, (float4*)b, (float4*)field);
    cudaMemcpyAsync(probe, field + 1000, 16, cudaMemcpyDeviceToHost, first);
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamEndCapture(first, &graph), cudaGraphInstantiate(&executable, graph, 0);
    for (int t = 0; t < 12; t++) cudaGraphLaunch(executable, first);
    cudaStreamSynchronize(first);
    printf("%.6f %.6f %.6f\n", probe[0], probe[1], probe[2]);
}
