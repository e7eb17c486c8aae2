/* What the routines eigh, svd and eig share. Each calls a driver of LAPACK on one matrix at a time,
 * in double precision as NumPy does. LAPACK reads by columns, and so sees the transposes. These run
 * on any thread of the pool, and touch only the memory that they are given. */
#pragma once

#include <lapack.h>

#include "server/backend/cpu/routines/routine.h"

/* The arguments of one call of a driver. Every array has doubles or complex doubles. */
struct lapack_problem {
    lapack_int rows, columns; /* as LAPACK sees them */
    bool is_complex, vectors;
    void *a;
    void *values;    /* with room for `columns` complex values */
    void *matrix[2]; /* the routine's results 2 and 3 */
    void *work;
    double *real_work;
    lapack_int *integer_work;
    lapack_int work_count, real_count, integer_count;
};

struct lapack_driver {
    /* Sets real_count and integer_count, by the formulas in LAPACK's documentation. */
    void (*count_work)(struct lapack_problem *);
    /* Returns LAPACK's `info`. With a work_count of -1, it only puts the best count in work[0]. */
    lapack_int (*call)(const struct lapack_problem *);
    int matrices;        /* how many results hold vectors */
    bool in_place;       /* the first of them overwrites a */
    bool complex_values; /* which then come only in double precision */
};

/* A routine's phase is these two. An item is a matrix. */
struct phase_size spectral_measure(const struct lapack_driver *, const struct routine_arguments *);
void spectral_run(const struct lapack_driver *, const struct routine_arguments *, int64_t first,
                  int64_t end, char *memory);

#define SPECTRAL_ROUTINE(name, driver)                                                             \
    static struct phase_size measure(const struct routine_arguments *arguments)                    \
    {                                                                                              \
        return spectral_measure(&(driver), arguments);                                             \
    }                                                                                              \
    static void run(const struct routine_arguments *arguments, int64_t first, int64_t end,         \
                    char *memory)                                                                  \
    {                                                                                              \
        spectral_run(&(driver), arguments, first, end, memory);                                    \
    }                                                                                              \
    CPU_ROUTINE(name, {measure, run})
