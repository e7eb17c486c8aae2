/* Eigenvalues and singular values, by cuSOLVER. */
#include "server/backend/cuda/runtime/libraries/function.h"

static cusolverEigMode_t mode_of(const struct linalg_call *call)
{
    return call->vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

/* The arguments that a function and its bufferSize have in common. */
#define EIGH_ARGUMENTS(solver, call, a, values)                                                    \
    solver, NULL, mode_of(call), CUBLAS_FILL_MODE_LOWER, (call)->n,                                \
        library_data_type((call)->dtype), a, (call)->n,                                            \
        library_data_type(dtype_of_parts((call)->dtype)), values, library_data_type((call)->dtype)

#define SVD_ARGUMENTS(solver, call, a, values, u, vh)                                              \
    solver, NULL, (call)->vectors ? 'S' : 'N', (call)->vectors ? 'S' : 'N', (call)->m, (call)->n,  \
        library_data_type((call)->dtype), a, (call)->m,                                            \
        library_data_type(dtype_of_parts((call)->dtype)), values,                                  \
        library_data_type((call)->dtype), u, (call)->m, library_data_type((call)->dtype), vh,      \
        (call)->n, library_data_type((call)->dtype)

#define EIG_ARGUMENTS(solver, call, a, values, vectors)                                            \
    solver, NULL, CUSOLVER_EIG_MODE_NOVECTOR, mode_of(call), (call)->n,                            \
        library_data_type((call)->dtype), a, (call)->n, CUDA_C_64F, values,                        \
        library_data_type((call)->dtype), NULL, (call)->n, library_data_type((call)->dtype),       \
        vectors, (call)->n, library_data_type((call)->dtype)

#define NEEDS(needs) &(needs)->device_bytes, &(needs)->host_bytes
#define WORKSPACE(part)                                                                            \
    (part)->scratch, (part)->needs.device_bytes, (part)->host, (part)->needs.host_bytes,           \
        (part)->failures

static bool size_check(cusolverStatus_t status, const struct linalg_call *call, struct error *error)
{
    if (status == CUSOLVER_STATUS_INVALID_VALUE)
        return error_set(error, STATUS_LIMIT, "the matrix is too large for a %s",
                         call->description);
    return solver_check(status, error);
}

static bool measure_eigh(cusolverDnHandle_t solver, const struct linalg_call *call,
                         struct linalg_needs *needs, struct error *error)
{
    return size_check(cusolverDn.cusolverDnXsyevd_bufferSize(
                          EIGH_ARGUMENTS(solver, call, NULL, NULL), NEEDS(needs)),
                      call, error);
}

static bool eigh(const struct sub_batch *part, struct error *error)
{
    return solver_check(
        cusolverDn.cusolverDnXsyevd(EIGH_ARGUMENTS(part->solver, part->call, part->a, part->values),
                                    WORKSPACE(part)),
        error);
}

static bool measure_tridiagonal(cusolverDnHandle_t solver, const struct linalg_call *call,
                                struct linalg_needs *needs, struct error *error)
{
    int n = (int)call->n, elements = 0;
    return need_elements(call->n * call->n > INT32_MAX
                             ? CUSOLVER_STATUS_INVALID_VALUE
                             : BY_KIND(call->dtype, cusolverDn, sytrd_bufferSize, hetrd_bufferSize,
                                       solver, CUBLAS_FILL_MODE_LOWER, n, NULL, n, NULL, NULL, NULL,
                                       &elements),
                         &elements, call, needs, error);
}

static bool tridiagonal(const struct sub_batch *part, struct error *error)
{
    const struct linalg_call *call = part->call;
    int n = (int)call->n, elements = (int)(part->needs.device_bytes / dtypes[call->dtype].size);
    void *beside = (char *)part->values + call->values_bytes / 2;
    return solver_check(BY_KIND(call->dtype, cusolverDn, sytrd, hetrd, part->solver,
                                CUBLAS_FILL_MODE_LOWER, n, part->a, n, part->values, beside,
                                part->b, part->scratch, elements, part->failures),
                        error);
}

static bool measure_svd(cusolverDnHandle_t solver, const struct linalg_call *call,
                        struct linalg_needs *needs, struct error *error)
{
    return size_check(cusolverDn.cusolverDnXgesvd_bufferSize(
                          SVD_ARGUMENTS(solver, call, NULL, NULL, NULL, NULL), NEEDS(needs)),
                      call, error);
}

static bool svd(const struct sub_batch *part, struct error *error)
{
    return solver_check(cusolverDn.cusolverDnXgesvd(SVD_ARGUMENTS(part->solver, part->call, part->a,
                                                                  part->values, part->b, part->c),
                                                    WORKSPACE(part)),
                        error);
}

#ifdef CUSOLVER_HAS_GEEV
static bool measure_eig(cusolverDnHandle_t solver, const struct linalg_call *call,
                        struct linalg_needs *needs, struct error *error)
{
    if (!cusolverDn.cusolverDnXgeev)
        return error_set(error, STATUS_UNSUPPORTED,
                         "eig on a GPU needs the cuSOLVER of CUDA 12.6 Update 2 or later");
    return size_check(cusolverDn.cusolverDnXgeev_bufferSize(
                          EIG_ARGUMENTS(solver, call, NULL, NULL, NULL), NEEDS(needs)),
                      call, error);
}

static bool eig(const struct sub_batch *part, struct error *error)
{
    return solver_check(cusolverDn.cusolverDnXgeev(
                            EIG_ARGUMENTS(part->solver, part->call, part->a, part->values, part->b),
                            WORKSPACE(part)),
                        error);
}

const struct library_function library_eig = {measure_eig, eig};
#else
static bool refuse_eig(__attribute__((unused)) cusolverDnHandle_t solver,
                       __attribute__((unused)) const struct linalg_call *call,
                       __attribute__((unused)) struct linalg_needs *needs, struct error *error)
{
    return error_set(error, STATUS_UNSUPPORTED,
                     "eig on a GPU needs c32 built with CUDA 12.6 Update 2 or later");
}

const struct library_function library_eig = {.measure = refuse_eig};
#endif

const struct library_function library_eigh = {measure_eigh, eigh},
                              library_tridiagonal = {measure_tridiagonal, tridiagonal},
                              library_svd = {measure_svd, svd};
