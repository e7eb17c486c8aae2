#include "server/backend/cpu/routines/linalg/spectral.h"

#include <inttypes.h>
#include <string.h>

/* LAPACK counts its workspace in 32 bits, and takes up to this many values for each element. */
enum { WORK_PER_ELEMENT = 8 };

/* Takes the next part of a thread's memory. With no memory, it only counts. */
static void *take(char *memory, size_t *taken, int64_t count, size_t size)
{
    size_t start = *taken;
    *taken += array_padded((size_t)count * size);
    return memory ? memory + start : NULL;
}

/* The elements of one matrix of a result with vectors. */
static int64_t matrix_elements(const struct lapack_problem *p, int which)
{
    return (int64_t)(which ? p->columns : p->rows) * p->columns;
}

/* Asks LAPACK for its workspace, and lays all arrays out in `memory`. Returns the bytes. */
static size_t lay_out(const struct lapack_driver *driver, const struct routine_arguments *arguments,
                      char *memory, struct lapack_problem *p)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    _Alignas(16) double best[2] = {0};
    *p = (struct lapack_problem){.rows = (lapack_int)extent[2],
                                 .columns = (lapack_int)extent[1],
                                 .is_complex = arguments->size > part_size(arguments->type),
                                 .vectors = arguments->attributes->all[0].integer,
                                 .work = best,
                                 .work_count = -1};
    driver->count_work(p);
    struct lapack_problem query = *p; /* the other arrays of a query get at most one value */
    query.real_work = (double[1]){0};
    query.integer_work = (lapack_int[1]){0};
    driver->call(&query);
    p->work_count = (lapack_int)best[0];

    size_t taken = 0, size = sizeof(double) << p->is_complex;
    p->a = take(memory, &taken, matrix_elements(p, 0), size);
    for (int i = 0; p->vectors && i < driver->matrices; i++)
        p->matrix[i] = driver->in_place ? p->a : take(memory, &taken, matrix_elements(p, i), size);
    p->values = take(memory, &taken, p->columns, 2 * sizeof(double));
    p->work = take(memory, &taken, p->work_count, size);
    p->real_work = take(memory, &taken, p->real_count, sizeof(double));
    p->integer_work = take(memory, &taken, p->integer_count, sizeof(lapack_int));
    return taken;
}

struct phase_size spectral_measure(const struct lapack_driver *driver,
                                   const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    if (extent[1] * extent[2] > INT32_MAX / WORK_PER_ELEMENT)
        arena_fail(arguments->arena, STATUS_LIMIT,
                   "a matrix of %" PRId64 " by %" PRId64
                   " is too large for LAPACK to decompose: it takes up to %d elements",
                   extent[1], extent[2], INT32_MAX / WORK_PER_ELEMENT);
    struct lapack_problem problem;
    return (struct phase_size){.items = extent[0],
                               .calls_lapack = true,
                               .item_work =
                                   2048 + 16 * (double)(extent[1] * extent[2]) * (double)extent[1],
                               .thread_bytes = lay_out(driver, arguments, NULL, &problem)};
}

/* These two copy the `count` real parts of one item, between an array and LAPACK's doubles. */
static void widen(double *to, const char *array, int64_t item, int64_t count, bool single)
{
    if (single)
        for (int64_t i = 0; i < count; i++)
            to[i] = ((const float *)array)[item * count + i];
    else
        memcpy(to, (const double *)array + item * count, (size_t)count * sizeof(double));
}

static void narrow(char *array, int64_t item, const double *from, int64_t count, bool single)
{
    if (single)
        for (int64_t i = 0; i < count; i++)
            ((float *)array)[item * count + i] = (float)from[i];
    else
        memcpy((double *)array + item * count, from, (size_t)count * sizeof(double));
}

void spectral_run(const struct lapack_driver *driver, const struct routine_arguments *arguments,
                  int64_t first, int64_t end, char *memory)
{
    struct lapack_problem p;
    lay_out(driver, arguments, memory, &p);
    bool single = part_size(arguments->type) == sizeof(float);
    for (int64_t item = first; item < end; item++) {
        widen(p.a, arguments->operands[0], item, matrix_elements(&p, 0) << p.is_complex, single);
        ((int32_t *)arguments->results[1])[item] = driver->call(&p) != 0;
        narrow(arguments->results[0], item, p.values, (int64_t)p.columns << driver->complex_values,
               single);
        for (int i = 0; p.vectors && i < driver->matrices; i++)
            narrow(arguments->results[2 + i], item, p.matrix[i],
                   matrix_elements(&p, i) << p.is_complex, single);
    }
}
