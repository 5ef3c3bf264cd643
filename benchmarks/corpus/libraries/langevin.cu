// Brownian motion in a double well, with cuRAND's states kept in global memory. With COPIED a thread works on a copy.
#include <curand_kernel.h>

extern "C" __global__ void langevin(curandState* states, float2* places, int steps, float dt) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    curandState copy;
    if (COPIED) copy = states[at];
    curandState* state = COPIED ? &copy : states + at;
    for (int step = 0; step < steps; step++) {
        float2 p = places[at], kick = curand_normal2(state);
        places[at] = {p.x + dt * (p.x - p.x * p.x * p.x) + sqrtf(dt) * kick.x, p.y - dt * p.y + sqrtf(dt) * kick.y};
    }
    if (COPIED) states[at] = copy;
}
