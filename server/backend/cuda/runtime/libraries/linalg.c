/* Opens the libraries, splits a call's batch, and finds the function that serves it. */
#include "server/backend/cuda/runtime/libraries/linalg.h"

#include <stdlib.h>

#include "server/backend/cuda/runtime/driver.h"
#include "server/backend/cuda/runtime/libraries/function.h"

enum {
    MAX_BATCH = 65535,         /* the batched factorisations put the batch on a grid axis */
    BLAS_WORKSPACE = 32 << 20, /* what NVIDIA recommends for its largest GPUs */
};

static const struct library_function *function_of(const struct linalg_call *call)
{
    /* Matrix by matrix, and listed. */
    static const struct library_function *const functions[][2] = {
        [LINALG_MULTIPLY] = {&library_multiply, &library_multiply},
        [LINALG_LU] = {&library_lu},
        [LINALG_LU_SOLVE] = {&library_lu_solve},
        [LINALG_UPPER_SOLVE] = {&library_upper_solve, &library_upper_solve},
        [LINALG_CHOLESKY] = {&library_cholesky, &library_cholesky_listed},
        [LINALG_QR] = {&library_qr},
        [LINALG_FORM_Q] = {&library_form_q},
        [LINALG_EIGH] = {&library_eigh},
        [LINALG_TRIDIAGONAL] = {&library_tridiagonal},
        [LINALG_SVD] = {&library_svd},
        [LINALG_EIG] = {&library_eig},
    };
    return functions[call->routine][call->listed];
}

bool cuda_linalg_measure(struct cuda_linalg *linalg, const struct linalg_call *call,
                         struct linalg_needs *needs, struct error *error)
{
    const struct library_function *function = function_of(call);
    *needs = (struct linalg_needs){.device_bytes = function->measure ? 0 : BLAS_WORKSPACE};
    if (!function->measure)
        return cublas_load(error);
    if (!cusolver_load(error))
        return false;
    pthread_mutex_lock(&linalg->sizer_lock);
    bool measured =
        (linalg->sizer || solver_check(cusolverDn.cusolverDnCreate(&linalg->sizer), error)) &&
        function->measure(linalg->sizer, call, needs, error);
    pthread_mutex_unlock(&linalg->sizer_lock);
    return measured;
}

/* cuBLAS picks its algorithm by the workspace too, so it always gets one of the same size. */
static bool blas_prepare(struct cuda_linalg *linalg, struct sub_batch *part, struct error *error)
{
    if (!linalg->blas && !blas_check(cublas.cublasCreate(&linalg->blas), error))
        return false;
    cublasHandle_t blas = part->blas = linalg->blas;
    cublasMath_t math = part->call->tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
    math |= CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    return blas_check(cublas.cublasSetStream(blas, linalg->stream), error) &&
           blas_check(cublas.cublasSetMathMode(blas, math), error) &&
           blas_check(cublas.cublasSetWorkspace(blas, part->scratch, part->needs.device_bytes),
                      error);
}

static bool solver_prepare(struct cuda_linalg *linalg, struct sub_batch *part, struct error *error)
{
    if (!linalg->solver && !solver_check(cusolverDn.cusolverDnCreate(&linalg->solver), error))
        return false;
    part->solver = linalg->solver;
    if (part->needs.host_bytes && !(part->host = malloc(part->needs.host_bytes)))
        return error_set(error, STATUS_NO_MEMORY, "no host memory for cuSOLVER's %zu bytes",
                         part->needs.host_bytes);
    return solver_check(cusolverDn.cusolverDnSetStream(linalg->solver, linalg->stream), error);
}

static void *locate(struct linalg_resolver resolver, struct address address, size_t offset)
{
    address.offset += offset;
    return resolver.resolve(resolver.context, address);
}

static void *locate_matrix(struct linalg_resolver resolver, const struct linalg_call *call,
                           const struct linalg_matrix *matrix, int64_t index)
{
    size_t step = call->listed ? sizeof(void *) : matrix->batch_stride * dtypes[call->dtype].size;
    return matrix->leading ? locate(resolver, matrix->address, index * step) : NULL;
}

static void locate_part(struct sub_batch *part, struct linalg_resolver resolver, int64_t first)
{
    const struct linalg_call *call = part->call;
    part->a = locate_matrix(resolver, call, &call->a, first);
    part->b = locate_matrix(resolver, call, &call->b, first);
    part->c = locate_matrix(resolver, call, &call->c, first);
    if (call->routine == LINALG_LU || call->routine == LINALG_LU_SOLVE)
        part->pivots = locate(resolver, call->pivots, first * call->m * (call->wide ? 8 : 4));
    if (call->values_bytes)
        part->values = locate(resolver, call->values, first * call->values_bytes);
    if (call->reports)
        part->failures = locate(resolver, call->failures, first * sizeof(int));
}

/* Waits for the stream, as cuSOLVER's eigenvalue functions do themselves. */
static bool read_flag(CUstream stream, const void *flag, int *value, struct error *error)
{
    CUresult queued = cuMemcpyDtoHAsync(value, (CUdeviceptr)flag, sizeof *value, stream);
    return driver_check(queued == CUDA_SUCCESS ? cuStreamSynchronize(stream) : queued,
                        "read the check of a decomposition", error);
}

bool cuda_linalg_run(struct cuda_linalg *linalg, const struct linalg_call *call,
                     struct linalg_needs needs, struct linalg_resolver resolver,
                     struct error *error)
{
    const struct library_function *function = function_of(call);
    struct sub_batch part = {.call = call, .needs = needs, .scratch = resolver.scratch};
    bool done = (function->measure ? solver_prepare : blas_prepare)(linalg, &part, error);
    int64_t most = call->routine == LINALG_MULTIPLY ? call->batch : call->listed ? MAX_BATCH : 1;
    for (int64_t first = 0; done && first < call->batch; first += most) {
        part.count = call->batch - first < most ? call->batch - first : most;
        locate_part(&part, resolver, first);
        int wanted = 1;
        if (call->retries)
            done = read_flag(linalg->stream, locate(resolver, call->redo, first * sizeof(int)),
                             &wanted, error);
        done = done && (!wanted || function->run(&part, error));
    }
    free(part.host);
    return done;
}

void cuda_linalg_close(struct cuda_linalg *linalg)
{
    if (linalg->blas)
        cublas.cublasDestroy(linalg->blas);
    if (linalg->solver)
        cusolverDn.cusolverDnDestroy(linalg->solver);
    if (linalg->sizer)
        cusolverDn.cusolverDnDestroy(linalg->sizer);
}
