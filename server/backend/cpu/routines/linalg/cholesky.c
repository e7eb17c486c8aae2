/* Cholesky factorisation, by LAPACK's potrf. An item is a matrix. */
#include <math.h>
#include <string.h>

#include "server/backend/cpu/routines/linalg/lapack.h"

/* LAPACK reads the row-major matrix as its transpose, whose upper factor is the transpose of
 * the lower factor that we want. */
static enum factor_status potrf(const struct routine_arguments *arguments, blasint n, void *a)
{
    if (lapack_has_nan(arguments, a, n))
        return FAILED;
    enum scalar type = arguments->type;
    blasint failure = 0;
    char upper = 'U';
    if (part_size(type) == sizeof(float))
        (type == SCALAR_FLOAT ? spotrf_ : cpotrf_)(&upper, &n, a, &n, &failure);
    else
        (type == SCALAR_DOUBLE ? dpotrf_ : zpotrf_)(&upper, &n, a, &n, &failure);
    return failure || lapack_has_nan(arguments, a, n) ? FAILED : FACTORED;
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct phase_size){
        .items = extent[0], .calls_lapack = true, .item_work = 256 + pow((double)extent[1], 3)};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end,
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
        lapack_finish(arguments, item, n * n, potrf(arguments, (blasint)n, factor));
    }
}

CPU_ROUTINE(cholesky, {measure, run});
