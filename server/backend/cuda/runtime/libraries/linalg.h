/* Makes the cuBLAS and cuSOLVER calls of a recipe. Each GPU owns one pair of library handles, which
 * only its worker's thread uses, and a third that the threads which load plans share. All need the
 * GPU's context to be current. */
#pragma once

#include <cuda.h>
#include <pthread.h>

#include "server/backend/cuda/codegen/linalg/linalg.h"

/* Start one with its stream and PTHREAD_MUTEX_INITIALIZER. Opening a library takes a tenth of a
 * second and allocates, so the first call that needs one does it, and cannot be captured in a
 * graph. */
struct cuda_linalg {
    CUstream stream;
    struct cublasContext *blas;
    struct cusolverDnContext *solver;
    struct cusolverDnContext *sizer; /* only asked for sizes of workspace */
    pthread_mutex_t sizer_lock;
};

/* For any thread, and before the call is run. It loads the library if need be. */
bool cuda_linalg_measure(struct cuda_linalg *linalg, const struct linalg_call *call,
                         struct linalg_needs *needs, struct error *error);

/* Turns a recipe's addresses into device pointers, for one run. */
struct linalg_resolver {
    void *(*resolve)(const void *context, struct address address);
    const void *context;
    void *scratch; /* the call's device_bytes */
};

/* Queues the call on the stream. */
bool cuda_linalg_run(struct cuda_linalg *linalg, const struct linalg_call *call,
                     struct linalg_needs needs, struct linalg_resolver resolver,
                     struct error *error);

void cuda_linalg_close(struct cuda_linalg *linalg);
