#include "server/backend/cuda/runtime/libraries/linalg.h"

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <stdlib.h>

/* The batched factorisations put the batch on a grid axis, which is limited to this. */
enum { MAX_BATCH = 65535 };

/* Calls the one of a library's four functions that suits the dtype. */
#define BY_DTYPE(dtype, library, function, ...)                                                    \
    ((dtype) == DTYPE_FLOAT32     ? library##S##function(__VA_ARGS__)                              \
     : (dtype) == DTYPE_FLOAT64   ? library##D##function(__VA_ARGS__)                              \
     : (dtype) == DTYPE_COMPLEX64 ? library##C##function(__VA_ARGS__)                              \
                                  : library##Z##function(__VA_ARGS__))

/* The part of a call's batch that one library call takes, with its addresses resolved. */
struct sub_batch {
    const struct linalg_call *call;
    int64_t count;
    void *a, *b, *c, *pivots, *failures, *workspace;
};

static bool blas_check(cublasStatus_t status, struct error *error)
{
    return status == CUBLAS_STATUS_SUCCESS ||
           error_set(error,
                     status == CUBLAS_STATUS_ALLOC_FAILED ? STATUS_NO_MEMORY : STATUS_INTERNAL,
                     "cuBLAS failed: %s", cublasGetStatusString(status));
}

static bool solver_check(cusolverStatus_t status, struct error *error)
{
    return status == CUSOLVER_STATUS_SUCCESS ||
           error_set(error,
                     status == CUSOLVER_STATUS_ALLOC_FAILED ? STATUS_NO_MEMORY : STATUS_INTERNAL,
                     "cuSOLVER failed with status %d", (int)status);
}

/* cuBLAS picks its algorithm by the workspace too, so it always gets one of the same size. */
static bool blas_prepare(struct cuda_linalg *linalg, const struct sub_batch *part,
                         struct error *error)
{
    if (!linalg->blas && !blas_check(cublasCreate(&linalg->blas), error))
        return false;
    cublasHandle_t blas = linalg->blas;
    cublasMath_t math = part->call->tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH;
    math |= CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    return blas_check(cublasSetStream(blas, linalg->stream), error) &&
           blas_check(cublasSetMathMode(blas, math), error) &&
           blas_check(cublasSetWorkspace(blas, part->workspace, part->call->workspace_bytes),
                      error);
}

static bool solver_prepare(struct cuda_linalg *linalg, struct error *error)
{
    if (!linalg->solver && !solver_check(cusolverDnCreate(&linalg->solver), error))
        return false;
    return solver_check(cusolverDnSetStream(linalg->solver, linalg->stream), error);
}

static cublasOperation_t operation(const struct linalg_matrix *matrix)
{
    return (cublasOperation_t[]){CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C}[matrix->form];
}

static bool multiply(struct cuda_linalg *linalg, const struct sub_batch *part, struct error *error)
{
    static _Alignas(16) const float float_one[2] = {1};
    static _Alignas(16) const double double_one[2] = {1}, double_zero[2];
    const struct linalg_call *call = part->call;
    const struct linalg_matrix *a = &call->a, *b = &call->b, *c = &call->c;
    bool single = call->dtype == DTYPE_FLOAT32 || call->dtype == DTYPE_COMPLEX64;
    const void *one = single ? (const void *)float_one : double_one, *zero = double_zero;

    if (!blas_prepare(linalg, part, error))
        return false;
    cublasStatus_t status;
    if (call->listed)
        status = BY_DTYPE(call->dtype, cublas, gemmBatched_64, linalg->blas, operation(a),
                          operation(b), call->m, call->n, call->k, one, part->a, a->leading,
                          part->b, b->leading, zero, part->c, c->leading, part->count);
    else if (part->count > 1)
        status = BY_DTYPE(call->dtype, cublas, gemmStridedBatched_64, linalg->blas, operation(a),
                          operation(b), call->m, call->n, call->k, one, part->a, a->leading,
                          a->batch_stride, part->b, b->leading, b->batch_stride, zero, part->c,
                          c->leading, c->batch_stride, part->count);
    else
        status = BY_DTYPE(call->dtype, cublas, gemm_64, linalg->blas, operation(a), operation(b),
                          call->m, call->n, call->k, one, part->a, a->leading, part->b, b->leading,
                          zero, part->c, c->leading);
    return blas_check(status, error);
}

static bool solve_many(struct cuda_linalg *linalg, const struct sub_batch *part,
                       struct error *error)
{
    const struct linalg_call *call = part->call;
    int m = (int)call->m, bad_argument;
    return blas_prepare(linalg, part, error) &&
           blas_check(BY_DTYPE(call->dtype, cublas, getrfBatched, linalg->blas, m, part->a, m,
                               part->pivots, part->failures, (int)part->count),
                      error) &&
           blas_check(BY_DTYPE(call->dtype, cublas, getrsBatched, linalg->blas, CUBLAS_OP_N, m,
                               (int)call->n, part->a, m, part->pivots, part->b, m, &bad_argument,
                               (int)part->count),
                      error);
}

static bool cholesky_many(struct cuda_linalg *linalg, const struct sub_batch *part,
                          struct error *error)
{
    int m = (int)part->call->m;
    return solver_prepare(linalg, error) &&
           solver_check(BY_DTYPE(part->call->dtype, cusolverDn, potrfBatched, linalg->solver,
                                 CUBLAS_FILL_MODE_LOWER, m, part->a, m, part->failures,
                                 (int)part->count),
                        error);
}

static cudaDataType data_type(enum dtype dtype)
{
    return (cudaDataType[DTYPE_COUNT]){[DTYPE_FLOAT32] = CUDA_R_32F,
                                       [DTYPE_FLOAT64] = CUDA_R_64F,
                                       [DTYPE_COMPLEX64] = CUDA_C_32F,
                                       [DTYPE_COMPLEX128] = CUDA_C_64F}[dtype];
}

/* Checks the device memory that cuSOLVER asks for, and allocates the host memory. */
static void *solver_workspace(const struct linalg_call *call, size_t device_bytes,
                              size_t host_bytes, struct error *error)
{
    if (device_bytes > call->workspace_bytes) {
        error_format(error, STATUS_INTERNAL, "cuSOLVER needs %zu bytes of workspace, and has %zu",
                     device_bytes, call->workspace_bytes);
        return NULL;
    }
    void *host = malloc(host_bytes + 1);
    if (!host)
        error_format(error, STATUS_NO_MEMORY, "no host memory for cuSOLVER's %zu bytes",
                     host_bytes);
    return host;
}

static bool solve_one(struct cuda_linalg *linalg, const struct sub_batch *part, struct error *error)
{
    const struct linalg_call *call = part->call;
    cudaDataType type = data_type(call->dtype);
    int64_t m = call->m;
    size_t device_bytes, host_bytes;
    if (!solver_prepare(linalg, error) ||
        !solver_check(cusolverDnXgetrf_bufferSize(linalg->solver, NULL, m, m, type, part->a, m,
                                                  type, &device_bytes, &host_bytes),
                      error))
        return false;
    void *host = solver_workspace(call, device_bytes, host_bytes, error);
    /* The `info` of getrs only reports bad arguments, so it is discarded in the workspace. */
    bool done =
        host &&
        solver_check(cusolverDnXgetrf(linalg->solver, NULL, m, m, type, part->a, m, part->pivots,
                                      type, part->workspace, device_bytes, host, host_bytes,
                                      part->failures),
                     error) &&
        solver_check(cusolverDnXgetrs(linalg->solver, NULL, CUBLAS_OP_N, m, call->n, type, part->a,
                                      m, part->pivots, type, part->b, m, part->workspace),
                     error);
    free(host);
    return done;
}

static bool cholesky_one(struct cuda_linalg *linalg, const struct sub_batch *part,
                         struct error *error)
{
    const struct linalg_call *call = part->call;
    cudaDataType type = data_type(call->dtype);
    int64_t m = call->m;
    size_t device_bytes, host_bytes;
    if (!solver_prepare(linalg, error) ||
        !solver_check(cusolverDnXpotrf_bufferSize(linalg->solver, NULL, CUBLAS_FILL_MODE_LOWER, m,
                                                  type, part->a, m, type, &device_bytes,
                                                  &host_bytes),
                      error))
        return false;
    void *host = solver_workspace(call, device_bytes, host_bytes, error);
    bool done =
        host && solver_check(cusolverDnXpotrf(linalg->solver, NULL, CUBLAS_FILL_MODE_LOWER, m, type,
                                              part->a, m, type, part->workspace, device_bytes, host,
                                              host_bytes, part->failures),
                             error);
    free(host);
    return done;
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
    return locate(resolver, matrix->address, index * step);
}

static struct sub_batch sub_batch_of(const struct linalg_call *call,
                                     struct linalg_resolver resolver, int64_t first, int64_t count)
{
    struct sub_batch part = {.call = call, .count = count};
    part.workspace = locate(resolver, call->workspace, 0);
    part.a = locate_matrix(resolver, call, &call->a, first);
    if (call->routine != LINALG_CHOLESKY)
        part.b = locate_matrix(resolver, call, &call->b, first);
    if (call->routine == LINALG_SOLVE)
        part.pivots = locate(resolver, call->pivots, first * call->m * sizeof(int64_t));
    if (call->routine == LINALG_MULTIPLY)
        part.c = locate_matrix(resolver, call, &call->c, first);
    else
        part.failures = locate(resolver, call->failures, first * sizeof(int32_t));
    return part;
}

bool cuda_linalg_run(struct cuda_linalg *linalg, const struct linalg_call *call,
                     struct linalg_resolver resolver, struct error *error)
{
    static bool (*const routines[][2])(struct cuda_linalg *, const struct sub_batch *,
                                       struct error *) = {
        [LINALG_MULTIPLY] = {multiply, multiply},
        [LINALG_SOLVE] = {solve_one, solve_many},
        [LINALG_CHOLESKY] = {cholesky_one, cholesky_many},
    };
    int64_t most = call->routine == LINALG_MULTIPLY ? call->batch : call->listed ? MAX_BATCH : 1;
    for (int64_t first = 0; first < call->batch; first += most) {
        int64_t left = call->batch - first;
        struct sub_batch part = sub_batch_of(call, resolver, first, left < most ? left : most);
        if (!routines[call->routine][call->listed](linalg, &part, error))
            return false;
    }
    return true;
}

void cuda_linalg_close(struct cuda_linalg *linalg)
{
    if (linalg->blas)
        cublasDestroy(linalg->blas);
    if (linalg->solver)
        cusolverDnDestroy(linalg->solver);
}
