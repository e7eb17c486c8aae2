/* LU, Cholesky and QR factorisations, by cuSOLVER. */

#include "server/backend/cuda/runtime/libraries/function.h"

bool need_elements(cusolverStatus_t status, const int *elements, const struct linalg_call *call,
                   struct linalg_needs *needs, struct error *error)
{
    if (status == CUSOLVER_STATUS_INVALID_VALUE || *elements < 0)
        return error_set(error, STATUS_LIMIT, "the matrix is too large for a %s",
                         call->description);
    needs->device_bytes = (size_t)*elements * dtypes[call->dtype].size;
    return solver_check(status, error);
}

static bool need_nothing(__attribute__((unused)) cusolverDnHandle_t solver,
                         __attribute__((unused)) const struct linalg_call *call,
                         __attribute__((unused)) struct linalg_needs *needs,
                         __attribute__((unused)) struct error *error)
{
    return true;
}

/* ---- LU ---- */

static bool measure_lu(cusolverDnHandle_t solver, const struct linalg_call *call,
                       struct linalg_needs *needs, struct error *error)
{
    cudaDataType type = library_data_type(call->dtype);
    if (call->wide)
        return solver_check(cusolverDn.cusolverDnXgetrf_bufferSize(
                                solver, NULL, call->m, call->m, type, NULL, call->m, type,
                                &needs->device_bytes, &needs->host_bytes),
                            error);
    int m = (int)call->m, elements = 0;
    return need_elements(
        BY_DTYPE(call->dtype, cusolverDn, getrf_bufferSize, solver, m, m, NULL, m, &elements),
        &elements, call, needs, error);
}

static bool lu(const struct sub_batch *part, struct error *error)
{
    cudaDataType type = library_data_type(part->call->dtype);
    int m = (int)part->call->m;
    if (part->call->wide)
        return solver_check(cusolverDn.cusolverDnXgetrf(part->solver, NULL, m, m, type, part->a, m,
                                                        part->pivots, type, part->scratch,
                                                        part->needs.device_bytes, part->host,
                                                        part->needs.host_bytes, part->failures),
                            error);
    return solver_check(BY_DTYPE(part->call->dtype, cusolverDn, getrf, part->solver, m, m, part->a,
                                 m, part->scratch, part->pivots, part->failures),
                        error);
}

static bool lu_solve(const struct sub_batch *part, struct error *error)
{
    cudaDataType type = library_data_type(part->call->dtype);
    int m = (int)part->call->m;
    if (part->call->wide)
        return solver_check(
            cusolverDn.cusolverDnXgetrs(part->solver, NULL, CUBLAS_OP_N, m, part->call->n, type,
                                        part->a, m, part->pivots, type, part->b, m, part->failures),
            error);
    return solver_check(BY_DTYPE(part->call->dtype, cusolverDn, getrs, part->solver, CUBLAS_OP_N, m,
                                 (int)part->call->n, part->a, m, part->pivots, part->b, m,
                                 part->failures),
                        error);
}

const struct library_function library_lu = {measure_lu, lu},
                              library_lu_solve = {need_nothing, lu_solve};

/* ---- Cholesky ---- */

static bool measure_cholesky(cusolverDnHandle_t solver, const struct linalg_call *call,
                             struct linalg_needs *needs, struct error *error)
{
    cudaDataType type = library_data_type(call->dtype);
    return solver_check(cusolverDn.cusolverDnXpotrf_bufferSize(
                            solver, NULL, CUBLAS_FILL_MODE_LOWER, call->m, type, NULL, call->m,
                            type, &needs->device_bytes, &needs->host_bytes),
                        error);
}

static bool cholesky(const struct sub_batch *part, struct error *error)
{
    cudaDataType type = library_data_type(part->call->dtype);
    int64_t m = part->call->m;
    return solver_check(cusolverDn.cusolverDnXpotrf(part->solver, NULL, CUBLAS_FILL_MODE_LOWER, m,
                                                    type, part->a, m, type, part->scratch,
                                                    part->needs.device_bytes, part->host,
                                                    part->needs.host_bytes, part->failures),
                        error);
}

static bool cholesky_listed(const struct sub_batch *part, struct error *error)
{
    int m = (int)part->call->m;
    return solver_check(BY_DTYPE(part->call->dtype, cusolverDn, potrfBatched, part->solver,
                                 CUBLAS_FILL_MODE_LOWER, m, part->a, m, part->failures,
                                 (int)part->count),
                        error);
}

const struct library_function library_cholesky = {measure_cholesky, cholesky},
                              library_cholesky_listed = {need_nothing, cholesky_listed};

/* ---- QR ---- */

static bool measure_qr(cusolverDnHandle_t solver, const struct linalg_call *call,
                       struct linalg_needs *needs, struct error *error)
{
    cudaDataType type = library_data_type(call->dtype);
    return solver_check(cusolverDn.cusolverDnXgeqrf_bufferSize(
                            solver, NULL, call->m, call->n, type, NULL, call->m, type, NULL, type,
                            &needs->device_bytes, &needs->host_bytes),
                        error);
}

static bool qr(const struct sub_batch *part, struct error *error)
{
    const struct linalg_call *call = part->call;
    cudaDataType type = library_data_type(call->dtype);
    return solver_check(
        cusolverDn.cusolverDnXgeqrf(part->solver, NULL, call->m, call->n, type, part->a, call->m,
                                    type, part->b, type, part->scratch, part->needs.device_bytes,
                                    part->host, part->needs.host_bytes, part->failures),
        error);
}

static bool measure_form_q(cusolverDnHandle_t solver, const struct linalg_call *call,
                           struct linalg_needs *needs, struct error *error)
{
    int m = (int)call->m, elements = 0;
    return need_elements(call->m * call->n > INT32_MAX
                             ? CUSOLVER_STATUS_INVALID_VALUE
                             : BY_KIND(call->dtype, cusolverDn, orgqr_bufferSize, ungqr_bufferSize,
                                       solver, m, (int)call->n, (int)call->k, NULL, m, NULL,
                                       &elements),
                         &elements, call, needs, error);
}

static bool form_q(const struct sub_batch *part, struct error *error)
{
    const struct linalg_call *call = part->call;
    int m = (int)call->m, elements = (int)(part->needs.device_bytes / dtypes[call->dtype].size);
    return solver_check(BY_KIND(call->dtype, cusolverDn, orgqr, ungqr, part->solver, m,
                                (int)call->n, (int)call->k, part->a, m, part->b, part->scratch,
                                elements, part->failures),
                        error);
}

const struct library_function library_qr = {measure_qr, qr},
                              library_form_q = {measure_form_q, form_q};
