// A time step of rigid grains in double precision: Newton's and Euler's equations, and a turn of each quaternion.
// Fields are interleaved in groups of GROUP bodies, so 1 is an array of structs; 0 is a plane for each field.
struct Vec {
    double x, y, z;
    __device__ Vec operator+(Vec b) const { return {x + b.x, y + b.y, z + b.z}; }
    __device__ Vec operator*(double s) const { return {x * s, y * s, z * s}; }
    __device__ Vec cross(Vec b) const { return {y * b.z - z * b.y, z * b.x - x * b.z, x * b.y - y * b.x}; }
    __device__ double dot(Vec b) const { return x * b.x + y * b.y + z * b.z; }
};

struct Step {
    double dt, drag;
    Vec gravity;
};

template <int FIELDS>
struct Record {
    double* base;
    int stride;
    __device__ Record(double* all, int i, int n) : stride(GROUP ? GROUP : n) {
        base = GROUP ? all + (size_t)(i / stride) * stride * FIELDS + i % stride : all + i;
    }
    __device__ double& operator[](int f) const { return base[f * stride]; }
    __device__ Vec get(int f) const { return {(*this)[f], (*this)[f + 1], (*this)[f + 2]}; }
    __device__ void set(int f, Vec v) const { (*this)[f] = v.x, (*this)[f + 1] = v.y, (*this)[f + 2] = v.z; }
};

extern "C" __global__ void rigid_bodies(double* states, double* masses, double* loads, double* updated, int n, Step s) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Record<13> now(states, i, n), next(updated, i, n);
    Record<4> mass(masses, i, n);
    Record<6> load(loads, i, n);
    Vec velocity = (now.get(3) + (load.get(0) * (1.0 / mass[0]) + s.gravity) * s.dt) * s.drag;
    Vec position = now.get(0) + velocity * s.dt, spin = now.get(6), q = now.get(9), inertia = mass.get(1);
    double w = now[12];
    Vec torque = load.get(3), twice = torque.cross(q) * 2.0;
    torque = torque + twice * w + twice.cross(q);  // in the body's frame
    torque = torque + Vec{inertia.x * spin.x, inertia.y * spin.y, inertia.z * spin.z}.cross(spin);
    spin = (spin + Vec{torque.x / inertia.x, torque.y / inertia.y, torque.z / inertia.z} * s.dt) * s.drag;
    double rate = sqrt(spin.dot(spin)), sine, cosine;
    sincos(0.5 * rate * s.dt, &sine, &cosine);
    Vec turn = spin * (rate > 1e-12 ? sine / rate : 0.5 * s.dt), axis = q * cosine + turn * w + q.cross(turn);
    w = w * cosine - q.dot(turn);
    double scale = rsqrt(axis.dot(axis) + w * w);
    next.set(0, position), next.set(3, velocity), next.set(6, spin), next.set(9, axis * scale);
    next[12] = w * scale;
}
