__constant__ float softening;

__device__ float4 mass_over_cube(float4 at) { return make_float4(at.x, at.y, at.z, at.w + softening); }

void set_softening(float value) { cudaMemcpyToSymbol(softening, &value, 4); }
