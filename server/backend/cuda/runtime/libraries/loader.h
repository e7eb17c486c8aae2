/* Loads CUDA's libraries, so that one build of the module serves CUDA 12 and 13. NVRTC is loaded
 * with the first GPU, and its version decides the others'. Those are over a gigabyte together, and
 * generated kernels need none of them, so each waits until a plan does. A library is called through
 * a table of its functions, as in `cufft.cufftCreate(&plan)`, and is never unloaded. */
#pragma once

#include <cublas_v2.h>
#include <cufftXt.h>
#include <cusolverDn.h>
#include <nvrtc.h>

#include "proto/error.h"

// clang-format off

/* A function for each of the four dtypes. The real and the complex ones may differ in name. */
#define EACH_KIND(X, prefix, real, complex)                                                        \
    X(prefix##S##real) X(prefix##D##real) X(prefix##C##complex) X(prefix##Z##complex)
#define EACH_DTYPE(X, prefix, name) EACH_KIND(X, prefix, name, name)
#define WITH_BUFFER_SIZE(X, name) X(name) X(name##_bufferSize)

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(nvrtcVersion) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) X(nvrtcGetErrorString)  \
    X(nvrtcCreateProgram) X(nvrtcAddNameExpression) X(nvrtcCompileProgram) X(nvrtcDestroyProgram)  \
    X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetLoweredName)                         \
    X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)

#define CUFFT_FUNCTIONS(X)                                                                         \
    X(cufftCreate) X(cufftDestroy) X(cufftSetAutoAllocation) X(cufftMakePlanMany64)                \
    X(cufftSetStream) X(cufftSetWorkArea) X(cufftXtExec)

#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(cublasCreate) X(cublasDestroy) X(cublasGetStatusString)                                      \
    X(cublasSetStream) X(cublasSetMathMode) X(cublasSetWorkspace)                                  \
    EACH_DTYPE(X, cublas, gemm_64)                                                                 \
    EACH_DTYPE(X, cublas, gemmBatched_64)                                                          \
    EACH_DTYPE(X, cublas, gemmStridedBatched_64)                                                   \
    EACH_DTYPE(X, cublas, trsm_64)                                                                 \
    EACH_DTYPE(X, cublas, trsmBatched_64)

#if CUSOLVER_VERSION >= 11701 /* CUDA 12.6 Update 2. With an older library, they are NULL. */
#define CUSOLVER_HAS_GEEV
#define CUSOLVER_GEEV(X) WITH_BUFFER_SIZE(X, cusolverDnXgeev)
#else
#define CUSOLVER_GEEV(X)
#endif

#define CUSOLVER_FUNCTIONS(X)                                                                      \
    X(cusolverDnCreate) X(cusolverDnDestroy) X(cusolverDnSetStream) X(cusolverDnXgetrs)            \
    WITH_BUFFER_SIZE(X, cusolverDnXgetrf)                                                          \
    WITH_BUFFER_SIZE(X, cusolverDnXpotrf)                                                          \
    WITH_BUFFER_SIZE(X, cusolverDnXgeqrf)                                                          \
    WITH_BUFFER_SIZE(X, cusolverDnXsyevd)                                                          \
    WITH_BUFFER_SIZE(X, cusolverDnXgesvd)                                                          \
    CUSOLVER_GEEV(X)                                                                               \
    EACH_DTYPE(X, cusolverDn, getrf)                                                               \
    EACH_DTYPE(X, cusolverDn, getrf_bufferSize)                                                    \
    EACH_DTYPE(X, cusolverDn, getrs)                                                               \
    EACH_DTYPE(X, cusolverDn, potrfBatched)                                                        \
    EACH_KIND(X, cusolverDn, sytrd, hetrd)                                                         \
    EACH_KIND(X, cusolverDn, sytrd_bufferSize, hetrd_bufferSize)                                   \
    EACH_KIND(X, cusolverDn, orgqr, ungqr)                                                         \
    EACH_KIND(X, cusolverDn, orgqr_bufferSize, ungqr_bufferSize)

#define POINTER_TO(function) __typeof__(function) *(function);
extern struct nvrtc_table { NVRTC_FUNCTIONS(POINTER_TO) } nvrtc;
extern struct cufft_table { CUFFT_FUNCTIONS(POINTER_TO) } cufft;
extern struct cublas_table { CUBLAS_FUNCTIONS(POINTER_TO) } cublas;
extern struct cusolver_table { CUSOLVER_FUNCTIONS(POINTER_TO) } cusolverDn;
#undef POINTER_TO

// clang-format on

/* Takes the newest NVRTC that a driver of this major version can run. Call it before the others. */
bool nvrtc_load(int driver_major, struct error *error);

/* Each fills in its table, unless that has been done. They are slow the first time, so the threads
 * that load plans call them, and not a worker. */
bool cufft_load(struct error *error);
bool cublas_load(struct error *error);
bool cusolver_load(struct error *error);
