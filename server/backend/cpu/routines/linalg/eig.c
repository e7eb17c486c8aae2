/* General eigenproblems, by LAPACK's geev. */
#include "server/backend/cpu/routines/linalg/spectral.h"

static void count_work(struct lapack_problem *p)
{
    p->real_count = 2 * p->columns;
}

/* The real driver gives the values' parts in two arrays, which here lie in real_work. */
static lapack_int call(const struct lapack_problem *p)
{
    const char *job = p->vectors ? "V" : "N";
    lapack_int info = 0, n = p->columns;
    if (p->is_complex) {
        LAPACK_zgeev("N", job, &n, p->a, &n, p->values, NULL, &n, p->matrix[0], &n, p->work,
                     &p->work_count, p->real_work, &info);
        return info;
    }
    bool query = p->work_count < 0;
    double *re = p->real_work, *im = query ? re : re + n, *values = p->values;
    LAPACK_dgeev("N", job, &n, p->a, &n, re, im, NULL, &n, p->matrix[0], &n, p->work,
                 &p->work_count, &info);
    for (int64_t i = 0; !query && i < n; i++) {
        values[2 * i] = re[i];
        values[2 * i + 1] = im[i];
    }
    return info;
}

static const struct lapack_driver driver = {count_work, call, .matrices = 1,
                                            .complex_values = true};

SPECTRAL_ROUTINE(eig, driver);
