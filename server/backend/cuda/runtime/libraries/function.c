#include "server/backend/cuda/runtime/libraries/function.h"

bool blas_check(cublasStatus_t status, struct error *error)
{
    return status == CUBLAS_STATUS_SUCCESS ||
           error_set(error,
                     status == CUBLAS_STATUS_ALLOC_FAILED ? STATUS_NO_MEMORY : STATUS_INTERNAL,
                     "cuBLAS failed: %s", cublas.cublasGetStatusString(status));
}

bool solver_check(cusolverStatus_t status, struct error *error)
{
    return status == CUSOLVER_STATUS_SUCCESS ||
           error_set(error,
                     status == CUSOLVER_STATUS_ALLOC_FAILED ? STATUS_NO_MEMORY : STATUS_INTERNAL,
                     "cuSOLVER failed with status %d", (int)status);
}

cudaDataType library_data_type(enum dtype dtype)
{
    return (cudaDataType[DTYPE_COUNT]){[DTYPE_FLOAT32] = CUDA_R_32F,
                                       [DTYPE_FLOAT64] = CUDA_R_64F,
                                       [DTYPE_COMPLEX64] = CUDA_C_32F,
                                       [DTYPE_COMPLEX128] = CUDA_C_64F}[dtype];
}
