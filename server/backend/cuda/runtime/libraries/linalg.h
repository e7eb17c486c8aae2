/* Makes the cuBLAS and cuSOLVER calls of a recipe. Each GPU owns one pair of library handles, which
 * only its worker's thread uses, with the GPU's context current. */
#pragma once

#include <cuda.h>

#include "server/backend/cuda/codegen/linalg/linalg.h"

/* Start one as (struct cuda_linalg){.stream = stream}. Opening a library takes a tenth of a second
 * and allocates, so the first call that needs one does it, and cannot be captured in a graph. */
struct cuda_linalg {
    CUstream stream;
    struct cublasContext *blas;
    struct cusolverDnContext *solver;
};

/* Turns a recipe's addresses into device pointers, for one run. */
struct linalg_resolver {
    void *(*resolve)(const void *context, struct address address);
    const void *context;
};

/* Queues the call on the stream. */
bool cuda_linalg_run(struct cuda_linalg *linalg, const struct linalg_call *call,
                     struct linalg_resolver resolver, struct error *error);

void cuda_linalg_close(struct cuda_linalg *linalg);
