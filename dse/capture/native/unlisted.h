// What nvcc's generated host code calls, and no public header declares.
void** __cudaRegisterFatBinary(void* wrapper);
void __cudaRegisterFunction(void** module, const char* host, char* device, const char* name);
void __cudaRegisterVar(void** module, char* host, char* device, const char* name);
void __cudaRegisterManagedVar(void** module, void** host, char* device, const char* name);
cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** args, size_t shared, cudaStream_t stream);
