/* Householder QR, by LAPACK's geqrf and orgqr. An item is a matrix. */
#include <string.h>

#include "server/backend/cpu/routines/linalg/lapack.h"

/* OpenBLAS has these, but its headers do not declare them. */
typedef void geqrf(const blasint *m, const blasint *n, void *a, const blasint *leading, void *tau,
                   void *work, const blasint *work_count, blasint *info);
typedef void orgqr(const blasint *m, const blasint *n, const blasint *k, void *a,
                   const blasint *leading, const void *tau, void *work, const blasint *work_count,
                   blasint *info);
extern geqrf sgeqrf_, dgeqrf_, cgeqrf_, zgeqrf_;
extern orgqr sorgqr_, dorgqr_, cungqr_, zungqr_;

struct qr_sizes {
    blasint m, n, k, q_columns, work_count;
    size_t size;
    orgqr *form_q;
};

/* Asks LAPACK how much workspace it wants. */
static struct qr_sizes sizes_of(const struct routine_arguments *arguments, int64_t q_columns)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    enum scalar type = arguments->type;
    struct qr_sizes s = {
        (blasint)extent[1],
        (blasint)extent[2],
        (blasint)least(extent[1], extent[2]),
        (blasint)q_columns,
        .size = arguments->size,
        .form_q = (orgqr *[]){[SCALAR_FLOAT] = sorgqr_, dorgqr_, cungqr_, zungqr_}[type]};
    blasint query = -1, info;
    c32_cdouble wanted[2] = {0};
    LAPACK(type, geqrf_, &s.m, &s.n, NULL, &s.m, NULL, &wanted[0], &query, &info);
    if (q_columns)
        s.form_q(&s.m, &s.q_columns, &s.k, NULL, &s.m, NULL, &wanted[1], &query, &info);
    int64_t count = most((int64_t)lapack_load(type, &wanted[0], 0).re,
                         (int64_t)lapack_load(type, &wanted[1], 0).re);
    s.work_count = (blasint)least(most(count, most(s.n, q_columns)), INT32_MAX);
    return s;
}

static struct phase_size measure_with(const struct routine_arguments *arguments, int64_t q_columns,
                                      bool copies)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    if (most(extent[1], extent[2]) > INT32_MAX)
        arena_fail(arguments->arena, STATUS_LIMIT,
                   "QR on the CPU takes fewer than 2^31 rows and columns");
    struct qr_sizes s = sizes_of(arguments, q_columns);
    int64_t elements = s.m * most(s.n, q_columns);
    return (struct phase_size){.items = extent[0],
                               .calls_lapack = true,
                               .item_work = 256 + 4 * (double)elements * s.k,
                               .thread_bytes =
                                   (size_t)(s.work_count + (copies ? elements + s.k : 0)) * s.size};
}

static void reflect(const struct routine_arguments *arguments, const struct qr_sizes *s,
                    int64_t item, void *a, void *tau, void *work)
{
    blasint info;
    lapack_transpose(s->size, a, s->m, arguments->operands[0] + item * s->m * s->n * s->size, s->n,
                     s->m, s->n);
    LAPACK(arguments->type, geqrf_, &s->m, &s->n, a, &s->m, tau, work, &s->work_count, &info);
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    return measure_with(arguments, arguments->attributes->qr.q_columns, true);
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    struct qr_sizes s = sizes_of(arguments, arguments->attributes->qr.q_columns);
    char *a = memory, *tau = a + s.m * most(s.n, s.q_columns) * s.size, *work = tau + s.k * s.size;
    for (int64_t item = first; item < end; item++) {
        reflect(arguments, &s, item, a, tau, work);
        char *r = arguments->results[0] + item * s.k * s.n * s.size;
        lapack_transpose(s.size, r, s.n, a, s.m, s.n, s.k);
        for (int64_t row = 1; row < s.k; row++)
            memset(r + row * s.n * s.size, 0, row * s.size);
        if (!s.q_columns)
            continue;
        blasint info;
        s.form_q(&s.m, &s.q_columns, &s.k, a, &s.m, tau, work, &s.work_count, &info);
        lapack_transpose(s.size, arguments->results[1] + item * s.m * s.q_columns * s.size,
                         s.q_columns, a, s.m, s.q_columns, s.m);
    }
}

CPU_ROUTINE(qr, {measure, run});

static struct phase_size measure_reflectors(const struct routine_arguments *arguments)
{
    return measure_with(arguments, 0, false);
}

static void run_reflectors(const struct routine_arguments *arguments, int64_t first, int64_t end,
                           char *memory)
{
    struct qr_sizes s = sizes_of(arguments, 0);
    for (int64_t item = first; item < end; item++)
        reflect(arguments, &s, item, arguments->results[0] + item * s.m * s.n * s.size,
                arguments->results[1] + item * s.k * s.size, memory);
}

CPU_ROUTINE(reflectors, {measure_reflectors, run_reflectors});
