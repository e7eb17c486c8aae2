/* Hermitian eigenproblems, by LAPACK's divide and conquer (syevd and heevd). */
#include "server/backend/cpu/routines/linalg/spectral.h"

static void count_work(struct lapack_problem *p)
{
    lapack_int n = p->columns;
    p->real_count = !p->is_complex ? 0 : p->vectors ? 1 + 5 * n + 2 * n * n : n;
    p->integer_count = 3 + 5 * n;
}

static lapack_int call(const struct lapack_problem *p)
{
    const char *job = p->vectors ? "V" : "N";
    lapack_int info = 0;
    if (p->is_complex)
        LAPACK_zheevd(job, "L", &p->rows, p->a, &p->rows, p->values, p->work, &p->work_count,
                      p->real_work, &p->real_count, p->integer_work, &p->integer_count, &info);
    else
        LAPACK_dsyevd(job, "L", &p->rows, p->a, &p->rows, p->values, p->work, &p->work_count,
                      p->integer_work, &p->integer_count, &info);
    return info;
}

static const struct lapack_driver driver = {count_work, call, .matrices = 1, .in_place = true};

SPECTRAL_ROUTINE(eigh, driver);
