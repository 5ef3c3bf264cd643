// Moves particles that are structures with other fields too: field by field in place, or through a copy of the whole.
struct Particle {
    T x, y, z, vx, vy, vz, other[EXTRA];
};

__device__ void move(Particle& p, T dt) {
    p.vz -= 9.81f * dt * p.other[0];
    p.x += p.vx * dt, p.y += p.vy * dt, p.z += p.vz * dt;
}

extern "C" __global__ void fat_particles(Particle* all, T dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (!WHOLE) return move(all[i], dt);
    Particle p = all[i];
    move(p, dt);
    for (int k = 0; k < EXTRA; k++) p.other[k] *= 0.999f;
    all[i] = p;
}
