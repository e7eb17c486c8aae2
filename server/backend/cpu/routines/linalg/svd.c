/* Singular value decompositions, by LAPACK's divide and conquer (gesdd). */
#include "server/backend/cpu/routines/linalg/spectral.h"

static void count_work(struct lapack_problem *p)
{
    int64_t m = p->rows, n = p->columns;
    if (p->is_complex)
        p->real_count = (lapack_int)(n * (p->vectors ? most(5 * n + 7, 2 * m + 2 * n + 1) : 7));
    p->integer_count = 8 * p->columns;
}

static lapack_int call(const struct lapack_problem *p)
{
    const char *job = p->vectors ? "S" : "N";
    lapack_int info = 0;
    if (p->is_complex)
        LAPACK_zgesdd(job, &p->rows, &p->columns, p->a, &p->rows, p->values, p->matrix[0], &p->rows,
                      p->matrix[1], &p->columns, p->work, &p->work_count, p->real_work,
                      p->integer_work, &info);
    else
        LAPACK_dgesdd(job, &p->rows, &p->columns, p->a, &p->rows, p->values, p->matrix[0], &p->rows,
                      p->matrix[1], &p->columns, p->work, &p->work_count, p->integer_work, &info);
    return info;
}

static const struct lapack_driver driver = {count_work, call, .matrices = 2};

SPECTRAL_ROUTINE(svd, driver);
