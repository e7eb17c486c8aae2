/* Solving and factoring, by the LAPACK in OpenBLAS, whose matrices are in columns. */
#include <cblas.h>
#include <f77blas.h>
#include <math.h>
#include <string.h>

#include "server/backend/cpu/routine.h"

/* More right-hand sides than this are solved in turns, which bounds the copy. */
enum { MOST_SIDES = 1 << 20 };

static void transpose(size_t size, void *to, int64_t to_stride, const void *from,
                      int64_t from_stride, int64_t rows, int64_t columns)
{
    strided_copy(&(struct extents){2, {columns, rows}},
                 &(struct strided_copy){size, to, (int64_t[]){to_stride, 1}, from,
                                        .from_stride = (int64_t[]){1, from_stride}});
}

/* Some of OpenBLAS's kernels give 0 when they scale by a NaN, so one cannot be left to spread. */
static bool holds_nan(const struct arguments *arguments, const void *matrix, int64_t n)
{
    size_t bytes = (size_t)(n * n) * arguments->size;
    int found = 0;
    if (part_size(arguments->type) == sizeof(float))
        for (size_t i = 0; i < bytes / sizeof(float); i++)
            found |= isnan(((const float *)matrix)[i]);
    else
        for (size_t i = 0; i < bytes / sizeof(double); i++)
            found |= isnan(((const double *)matrix)[i]);
    return found;
}

/* A matrix that is REFUSED is singular, or not positive definite, and counts towards a warning. */
enum verdict { FACTORED, NOT_A_NUMBER, REFUSED };

static void conclude(const struct arguments *arguments, int64_t item, int64_t elements,
                     enum verdict verdict)
{
    ((int32_t *)arguments->results[1])[item] = verdict == REFUSED;
    if (verdict == FACTORED)
        return;
    enum scalar type = arguments->type;
    union number nan = part_size(type) == sizeof(float) ? (union number){.cf = {NAN, NAN}}
                                                        : (union number){.cd = {NAN, NAN}};
    size_t size = arguments->size;
    strided_copy(&(struct extents){1, {elements}},
                 &(struct strided_copy){size, arguments->results[0] + item * elements * size,
                                        (int64_t[]){1}, &nan, .from_stride = (int64_t[]){0}});
}

static enum verdict gesv(const struct arguments *arguments, blasint n, blasint sides, void *a,
                         blasint *pivots, void *b)
{
    if (holds_nan(arguments, a, n))
        return NOT_A_NUMBER;
    enum scalar type = arguments->type;
    blasint failure = 0;
    if (part_size(type) == sizeof(float))
        (type == SCALAR_FLOAT ? sgesv_ : cgesv_)(&n, &sides, a, &n, pivots, b, &n, &failure);
    else
        (type == SCALAR_DOUBLE ? dgesv_ : zgesv_)(&n, &sides, a, &n, pivots, b, &n, &failure);
    if (holds_nan(arguments, a, n)) /* from infinities */
        return NOT_A_NUMBER;
    return failure ? REFUSED : FACTORED;
}

static struct routine_size measure_solve(const struct arguments *arguments)
{
    const int64_t *extent = arguments->shapes[1]->extent;
    int64_t n = extent[1], sides = least(extent[2], MOST_SIDES);
    return (struct routine_size){extent[0], 256 + (double)(n * n) * (double)(n + extent[2]),
                                 (size_t)(n * (n + sides + 1)) * arguments->size};
}

static void solve(const struct arguments *arguments, int64_t first, int64_t end, char *memory)
{
    size_t size = arguments->size;
    int64_t n = arguments->shapes[1]->extent[1], r = arguments->shapes[1]->extent[2];
    char *a = memory, *pivots = a + n * n * size, *b = pivots + n * size;
    for (int64_t item = first; item < end; item++) {
        enum verdict verdict = FACTORED;
        for (int64_t side = 0; side < r && verdict == FACTORED; side += MOST_SIDES) {
            int64_t sides = least(MOST_SIDES, r - side), place = item * n * r + side;
            transpose(size, a, n, arguments->operands[0] + item * n * n * size, n, n, n);
            transpose(size, b, n, arguments->operands[1] + place * size, r, n, sides);
            verdict = gesv(arguments, (blasint)n, (blasint)sides, a, (blasint *)pivots, b);
            transpose(size, arguments->results[0] + place * size, r, b, n, sides, n);
        }
        conclude(arguments, item, n * r, verdict);
    }
}

const struct cpu_routine routine_solve = {measure_solve, solve};

/* LAPACK sees the transpose, and the upper factor of that is the transpose of the lower one. */
static enum verdict potrf(const struct arguments *arguments, blasint n, void *a)
{
    if (holds_nan(arguments, a, n))
        return REFUSED;
    enum scalar type = arguments->type;
    blasint failure = 0;
    char upper = 'U';
    if (part_size(type) == sizeof(float))
        (type == SCALAR_FLOAT ? spotrf_ : cpotrf_)(&upper, &n, a, &n, &failure);
    else
        (type == SCALAR_DOUBLE ? dpotrf_ : zpotrf_)(&upper, &n, a, &n, &failure);
    return failure || holds_nan(arguments, a, n) ? REFUSED : FACTORED;
}

static struct routine_size measure_cholesky(const struct arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct routine_size){.items = extent[0], .item_work = 256 + pow((double)extent[1], 3)};
}

static void cholesky(const struct arguments *arguments, int64_t first, int64_t end,
                     __attribute__((unused)) char *memory)
{
    size_t size = arguments->size;
    int64_t n = arguments->shapes[0]->extent[1];
    for (int64_t item = first; item < end; item++) {
        char *factor = arguments->results[0] + item * n * n * size;
        const char *a = arguments->operands[0] + item * n * n * size;
        memset(factor, 0, (size_t)(n * n) * size);
        for (int64_t row = 0; row < n; row++)
            memcpy(factor + row * n * size, a + row * n * size, (size_t)(row + 1) * size);
        conclude(arguments, item, n * n, potrf(arguments, (blasint)n, factor));
    }
}

const struct cpu_routine routine_cholesky = {measure_cholesky, cholesky};
