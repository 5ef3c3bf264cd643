// Enough of cuFFT's interface for a program to build under `dse capture`. Its calls are listed as not modelled.
#pragma once
#include <cuComplex.h>
#include <driver_types.h>

#define CUFFT_FORWARD -1
#define CUFFT_INVERSE 1
typedef enum cufftResult_t {
    CUFFT_SUCCESS, CUFFT_INVALID_PLAN, CUFFT_ALLOC_FAILED, CUFFT_INVALID_TYPE, CUFFT_INVALID_VALUE, CUFFT_INTERNAL_ERROR,
    CUFFT_EXEC_FAILED, CUFFT_SETUP_FAILED, CUFFT_INVALID_SIZE, CUFFT_UNALIGNED_DATA, CUFFT_INCOMPLETE_PARAMETER_LIST,
    CUFFT_INVALID_DEVICE, CUFFT_PARSE_ERROR, CUFFT_NO_WORKSPACE, CUFFT_NOT_IMPLEMENTED, CUFFT_LICENSE_ERROR, CUFFT_NOT_SUPPORTED
} cufftResult;
typedef enum cufftType_t { CUFFT_R2C = 42, CUFFT_C2R = 44, CUFFT_C2C = 41, CUFFT_D2Z = 106, CUFFT_Z2D = 108, CUFFT_Z2Z = 105 } cufftType;
typedef int cufftHandle;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef cuComplex cufftComplex;
typedef cuDoubleComplex cufftDoubleComplex;

#ifdef __cplusplus
extern "C" {
#endif
cufftResult cufftCreate(cufftHandle* plan);
cufftResult cufftDestroy(cufftHandle plan);
cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream);
cufftResult cufftPlan1d(cufftHandle* plan, int x, cufftType type, int batch);
cufftResult cufftPlan2d(cufftHandle* plan, int x, int y, cufftType type);
cufftResult cufftPlan3d(cufftHandle* plan, int x, int y, int z, cufftType type);
cufftResult cufftPlanMany(cufftHandle* plan, int rank, int* sizes, int* in_sizes, int in_stride, int in_distance,
                          int* out_sizes, int out_stride, int out_distance, cufftType type, int batch);
cufftResult cufftExecC2C(cufftHandle plan, const cufftComplex* in, cufftComplex* out, int direction);
cufftResult cufftExecR2C(cufftHandle plan, const cufftReal* in, cufftComplex* out);
cufftResult cufftExecC2R(cufftHandle plan, const cufftComplex* in, cufftReal* out);
cufftResult cufftExecZ2Z(cufftHandle plan, const cufftDoubleComplex* in, cufftDoubleComplex* out, int direction);
cufftResult cufftExecD2Z(cufftHandle plan, const cufftDoubleReal* in, cufftDoubleComplex* out);
cufftResult cufftExecZ2D(cufftHandle plan, const cufftDoubleComplex* in, cufftDoubleReal* out);
#ifdef __cplusplus
}
#endif
