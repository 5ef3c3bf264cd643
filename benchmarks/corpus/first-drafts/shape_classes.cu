// The distance to the nearest of some shapes, which are objects on each thread's stack, called virtually or by their type.
struct Shape {
    float size;
    __device__ virtual float distance(float3 p) const = 0;
};
struct Ball : Shape {
    __device__ float distance(float3 p) const { return norm3df(p.x, p.y, p.z) - size; }
};
struct Box : Shape {
    __device__ float distance(float3 p) const { return fmaxf(fabsf(p.x), fmaxf(fabsf(p.y), fabsf(p.z))) - size; }
};
struct Ring : Shape {
    __device__ float distance(float3 p) const { return hypotf(hypotf(p.x, p.z) - size, p.y) - 0.1f; }
};

extern "C" __global__ void shape_classes(const float3* points, const float* sizes, float* nearest, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    Ball ball;
    Box box;
    Ring ring;
    Shape* kinds[] = {&ball, &box, &ring};
    float3 p = points[i];
    float least = 1e9f;
    for (int s = 0; s < count; s++, p.x -= 0.1f) {
        int kind = s % 3;
        if (VIRTUAL) {
            kinds[kind]->size = sizes[s];
            least = fminf(least, kinds[kind]->distance(p));
        } else {
            ball.size = box.size = ring.size = sizes[s];
            least = fminf(least, kind == 0 ? ball.distance(p) : kind == 1 ? box.distance(p) : ring.distance(p));
        }
    }
    nearest[i] = least;
}
