/* One function of cuBLAS or cuSOLVER, as linalg.c calls it. The functions are static and constant.
 * `measure` runs on a thread that loads a plan, and `run` on the worker's. */
#pragma once

#include "server/backend/cuda/codegen/linalg/linalg.h"
#include "server/backend/cuda/runtime/libraries/loader.h"

/* The part of a call's batch that one library call takes, with its addresses resolved. */
struct sub_batch {
    const struct linalg_call *call;
    int64_t count;
    cublasHandle_t blas;       /* for a function without `measure` */
    cusolverDnHandle_t solver; /* for one with */
    void *a, *b, *c, *values;
    void *pivots;
    int *failures;
    struct linalg_needs needs;
    void *scratch, *host; /* of those sizes */
};

struct library_function {
    /* Asks cuSOLVER how much workspace the call needs. NULL for a function of cuBLAS. */
    bool (*measure)(cusolverDnHandle_t solver, const struct linalg_call *call,
                    struct linalg_needs *needs, struct error *error);
    bool (*run)(const struct sub_batch *part, struct error *error);
};

extern const struct library_function library_multiply, library_upper_solve; /* blas.c */
/* factorisations.c */
extern const struct library_function library_lu, library_lu_solve, library_cholesky,
    library_cholesky_listed, library_qr, library_form_q;
/* spectral.c */
extern const struct library_function library_eigh, library_tridiagonal, library_svd, library_eig;

/* Calls the one of a library's four functions that suits the dtype. */
#define BY_DTYPE(dtype, library, function, ...)                                                    \
    BY_KIND(dtype, library, function, function, __VA_ARGS__)
/* The same, where the real and the complex functions have different names. */
#define BY_KIND(dtype, library, real, complex, ...)                                                \
    ((dtype) == DTYPE_FLOAT32     ? library.library##S##real(__VA_ARGS__)                          \
     : (dtype) == DTYPE_FLOAT64   ? library.library##D##real(__VA_ARGS__)                          \
     : (dtype) == DTYPE_COMPLEX64 ? library.library##C##complex(__VA_ARGS__)                       \
                                  : library.library##Z##complex(__VA_ARGS__))

/* For cuSOLVER's 32-bit functions, whose bufferSize gives a status and a count of elements. */
bool need_elements(cusolverStatus_t status, const int *elements, const struct linalg_call *call,
                   struct linalg_needs *needs, struct error *error);
bool blas_check(cublasStatus_t status, struct error *error);
bool solver_check(cusolverStatus_t status, struct error *error);
cudaDataType library_data_type(enum dtype dtype);
