/* Products and triangular solves, by cuBLAS. */
#include "server/backend/cuda/runtime/libraries/function.h"

/* -1, 0 or 1 in the dtype. */
static const void *factor_of(enum dtype dtype, int value)
{
    static _Alignas(16) const float floats[3][2] = {{-1}, {0}, {1}};
    static _Alignas(16) const double doubles[3][2] = {{-1}, {0}, {1}};
    return dtype_of_parts(dtype) == DTYPE_FLOAT32 ? (const void *)floats[value + 1]
                                                  : doubles[value + 1];
}

static cublasOperation_t operation(const struct linalg_matrix *matrix)
{
    return (cublasOperation_t[]){CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C}[matrix->form];
}

static bool multiply(const struct sub_batch *part, struct error *error)
{
    const struct linalg_call *call = part->call;
    const struct linalg_matrix *a = &call->a, *b = &call->b, *c = &call->c;
    const void *alpha = factor_of(call->dtype, call->subtracts ? -1 : 1);
    const void *beta = factor_of(call->dtype, call->subtracts);

    cublasStatus_t status;
    if (call->listed)
        status = BY_DTYPE(call->dtype, cublas, gemmBatched_64, part->blas, operation(a),
                          operation(b), call->m, call->n, call->k, alpha, part->a, a->leading,
                          part->b, b->leading, beta, part->c, c->leading, part->count);
    else if (part->count > 1)
        status = BY_DTYPE(call->dtype, cublas, gemmStridedBatched_64, part->blas, operation(a),
                          operation(b), call->m, call->n, call->k, alpha, part->a, a->leading,
                          a->batch_stride, part->b, b->leading, b->batch_stride, beta, part->c,
                          c->leading, c->batch_stride, part->count);
    else
        status = BY_DTYPE(call->dtype, cublas, gemm_64, part->blas, operation(a), operation(b),
                          call->m, call->n, call->k, alpha, part->a, a->leading, part->b,
                          b->leading, beta, part->c, c->leading);
    return blas_check(status, error);
}

static bool upper_solve(const struct sub_batch *part, struct error *error)
{
    const struct linalg_call *call = part->call;
#define TRSM_ARGUMENTS                                                                             \
    part->blas, CUBLAS_SIDE_LEFT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT,       \
        call->m, call->n, factor_of(call->dtype, 1), part->a, call->m, part->b, call->m
    return blas_check(
        call->listed ? BY_DTYPE(call->dtype, cublas, trsmBatched_64, TRSM_ARGUMENTS, part->count)
                     : BY_DTYPE(call->dtype, cublas, trsm_64, TRSM_ARGUMENTS),
        error);
}

const struct library_function library_multiply = {.run = multiply},
                              library_upper_solve = {.run = upper_solve};
