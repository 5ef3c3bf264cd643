// Breadth-first search of a random graph, with a queue for each level.
#include <cstdio>
#include <random>
#include <vector>

struct Graph { const int *starts, *edges; int nodes; };

__global__ void expand(Graph graph, const int* queue, int size, int* next, int* next_size, int* depth, int level) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= size) return;
    for (int node = queue[i], e = graph.starts[node]; e < graph.starts[node + 1]; e++) {
        int to = graph.edges[e];
        if (depth[to] < 0 && atomicCAS(&depth[to], -1, level) == -1) next[atomicAdd(next_size, 1)] = to;
    }
}

template <class T> T* upload(const std::vector<T>& values) {
    T* on_device;
    cudaMalloc(&on_device, sizeof(T) * values.size());
    cudaMemcpy(on_device, values.data(), sizeof(T) * values.size(), cudaMemcpyHostToDevice);
    return on_device;
}

int main() {
    const int nodes = 500000;
    std::mt19937 random(1);
    std::vector<int> starts{0}, edges, depth(nodes, -1), zeros(nodes);
    for (int node = 0; node < nodes; node++) {
        for (int k = 2 + random() % 9; k; k--) edges.push_back(random() % nodes);
        starts.push_back(edges.size());
    }
    depth[0] = 0;
    Graph graph{upload(starts), upload(edges), nodes};
    int *queue = upload(zeros), *next = upload(zeros), *depths = upload(depth), *next_size = upload<int>({0});
    for (int size = 1, level = 1; size; level++) {
        cudaMemset(next_size, 0, 4);
        expand<<<(size + 127) / 128, 128>>>(graph, queue, size, next, next_size, depths, level);
        cudaMemcpy(&size, next_size, 4, cudaMemcpyDeviceToHost);
        std::swap(queue, next);
        printf("level %d: %d\n", level, size);
    }
}
