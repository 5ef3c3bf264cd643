// Gravity among particles: a CMake project with separate compilation, linked by the host's compiler.
#include <cuda_runtime.h>

#include <cstdio>
#include <random>
#include <vector>

void set_softening(float value);
void step(float4* at, float4* speed, int n);

int main() {
    const int n = 8192;
    std::mt19937 random(3);
    std::vector<float4> bodies(n);
    for (auto& body : bodies) body = {random() % 1000 / 1e3f, random() % 1000 / 1e3f, random() % 1000 / 1e3f, 1e-7f};
    float4 *at, *speed;
    cudaMalloc(&at, 16 * n), cudaMalloc(&speed, 16 * n), cudaMemset(speed, 0, 16 * n);
    cudaMemcpy(at, bodies.data(), 16 * n, cudaMemcpyHostToDevice);
    set_softening(0.01f);
    for (int t = 0; t < 4; t++) step(at, speed, n);
    cudaMemcpy(bodies.data(), at, 16 * n, cudaMemcpyDeviceToHost);
    printf("the first is at %.4f %.4f %.4f\n", bodies[0].x, bodies[0].y, bodies[0].z);
}
