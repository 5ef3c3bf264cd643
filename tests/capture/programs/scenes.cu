// Small programs in one, so that it is built once. The first argument names the scene.
#include <cublas_v2.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

__managed__ int total;

__global__ void add(float* x, float value, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] += value;
}
__global__ void scale(const float* x, float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] = 2 * x[threadIdx.x]; }
__global__ void collatz(int* x) { *x = *x % 2 ? 3 * *x + 1 : *x / 2; }
__global__ void endless(float* x, int n) {
    for (int k = 0; k < n; k++) x[threadIdx.x] = x[threadIdx.x] * 0.5f + k;
}
__global__ void gather(float** rows, const int* which, float* out) { out[threadIdx.x] = rows[which[threadIdx.x]][1]; }
__global__ void number(int* which) { which[threadIdx.x] = threadIdx.x * threadIdx.x % 3; }
__global__ void count(const int* x) { atomicAdd(&total, x[threadIdx.x]); }
__global__ void put(int* x, int value) { *x = value; }
__global__ void say(int k) { printf("say %d\n", k); }
__global__ void stray(float* x) {
    x[100000 + threadIdx.x] = 1;  // the test looks for this line
}

template <class T> T* zeros(size_t n) {
    T* x;
    cudaMalloc(&x, n * sizeof(T));
    cudaMemset(x, 0, n * sizeof(T));
    return x;
}

template <class T> T at(const T* x) {
    T value;
    cudaMemcpy(&value, x, sizeof value, cudaMemcpyDeviceToHost);
    return value;
}

int main(int argc, char** argv) {
    std::string scene = argv[1];
    int n = argc > 2 ? atoi(argv[2]) : 0;
    float *x = zeros<float>(1024), *y = zeros<float>(1024);
    if (scene == "collatz") {
        int *value = zeros<int>(1), steps = 0;
        cudaMemcpy(value, &n, 4, cudaMemcpyHostToDevice);
        for (; at(value) != 1; steps++) collatz<<<1, 1>>>(value);
        printf("%d\n", steps);
    }
    if (scene == "shrinking")
        for (int k = n; k; k--) add<<<(k + 31) / 32, 32>>>(x, k, k);
    if (scene == "unread") {
        endless<<<1 << 20, 256>>>(y, 1 << 20);
        add<<<4, 256>>>(x, 3, 1024);
        printf("%g\n", at(x));
    }
    if (scene == "unchanged") {
        add<<<4, 256>>>(x, 3, 1024);
        for (int k = 0; k < 1000; k++) scale<<<4, 256>>>(x, y);
        printf("%g\n", at(y));
    }
    if (scene == "overwritten") {  // each launch must see x as it was then
        float* z = zeros<float>(1024);
        std::vector<float> ones(1024, 1), fives(1024, 5);
        cudaMemcpy(x, ones.data(), 4096, cudaMemcpyHostToDevice);
        scale<<<4, 256>>>(x, y);
        cudaMemset(x, 0, 4096);
        cudaMemcpy(x, fives.data(), 4096, cudaMemcpyHostToDevice);
        scale<<<4, 256>>>(x, z);
        cudaMemcpy(x, ones.data(), 4, cudaMemcpyHostToDevice);
        float second = at(z), now = at(x);
        cudaFree(x);
        printf("%g %g %g\n", second, now, at(y));
    }
    if (scene == "negative") {
        put<<<1, 1>>>((int*)x, -1), put<<<1, 1>>>((int*)x, -2);
        printf("%d\n", at((int*)x));
    }
    if (scene == "heavy") {
        endless<<<1 << 20, 256>>>(x, 1 << 10);
        if (at(x) > -1) add<<<4, 256>>>(x, 1, 1024);
    }
    if (scene == "pointers") {
        float *host[] = {x, y + 8, x + 64}, **rows = zeros<float*>(3), *out = zeros<float>(32);
        int* which = zeros<int>(32);
        cudaMemcpy(rows, host, sizeof host, cudaMemcpyHostToDevice);
        add<<<4, 256>>>(y, 7, 1024);
        number<<<1, 32>>>(which);
        gather<<<1, 32>>>(rows, which, out);
        printf("%g %g\n", at(out), at(out + 1));
    }
    if (scene == "managed") {
        int* values;
        cudaMallocManaged(&values, 128);
        for (int round = 1; round <= 2; round++) {
            for (int i = 0; i < 32; i++) values[i] = round;
            count<<<1, 32>>>(values);
            say<<<1, 1>>>(0);
            cudaDeviceSynchronize();
            printf("%d\n", total);
        }
    }
    if (scene == "timer") {
        cudaEvent_t start, end;
        float ms, *big = zeros<float>(1 << 26);
        cudaEventCreate(&start), cudaEventCreate(&end), cudaEventRecord(start);
        for (int k = 0; k < 10; k++) add<<<1 << 18, 256>>>(big, 1, 1 << 26);
        cudaEventRecord(end), cudaEventSynchronize(end), cudaEventElapsedTime(&ms, start, end);
        printf("%g\n", ms);
    }
    if (scene == "streams") {
        cudaStream_t a, b;
        cudaStreamCreate(&a), cudaStreamCreate(&b);
        endless<<<1, 32, 0, a>>>(x, 100000);
        if (n) cudaStreamSynchronize(a);
        endless<<<1, 32, 0, b>>>(y, 100000);
        scale<<<4, 256>>>(x, y);
    }
    if (scene == "nodes") {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        cudaGraphNode_t first, second;
        float value = 2;
        int size = 1024;
        void *adding[] = {&x, &value, &size}, *scaling[] = {&x, &y};
        cudaKernelNodeParams one{(void*)add, 4, 256, 0, adding}, other{(void*)scale, 4, 256, 0, scaling};
        cudaGraphCreate(&graph, 0);
        cudaGraphAddKernelNode(&second, graph, nullptr, 0, &other);
        cudaGraphAddKernelNode(&first, graph, nullptr, 0, &one);
        cudaGraphAddDependencies(graph, &first, &second, 1);
        cudaGraphInstantiate(&executable, graph, nullptr, nullptr, 0);
        cudaGraphLaunch(executable, 0);
        value = 10;
        cudaGraphExecKernelNodeSetParams(executable, first, &one);
        cudaGraphLaunch(executable, 0);
        printf("%g\n", at(y));
    }
    if (scene == "device") {
        cudaDeviceProp card;
        int blocks, clock;
        cudaGetDeviceProperties(&card, 0);
        cudaDeviceGetAttribute(&clock, cudaDevAttrClockRate, 0);
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 256, 0);
        printf("%d.%d %d %d\n", card.major, card.minor, clock == card.clockRate, blocks);
        add<<<card.multiProcessorCount * blocks, 256>>>(x, 1, 1024);
        cudaThreadSynchronize();
    }
    if (scene == "block") {
        add<<<4096 / n, n>>>(x, 1, 1024);
        printf("%s\n", cudaGetErrorString(cudaGetLastError()));
    }
    if (scene == "library") {
        cublasHandle_t handle;
        float one = 1;
        cublasCreate(&handle);
        cublasSaxpy(handle, 1024, &one, x, 1, y, 1);
        add<<<4, 256>>>(x, 1, 1024);
    }
    if (scene == "stray") stray<<<1, 32>>>(x), at(x);
    if (scene == "missing") cudaIpcGetMemHandle(nullptr, x);
    if (scene == "failing") return add<<<4, 256>>>(x, 1, 1024), 3;
}
