/* Solves linear systems by LU with partial pivoting (LAPACK's gesv). An item is a system. */
#include "server/backend/cpu/routines/lapack.h"

/* More right-hand sides than this are solved in several calls, which bounds their copy. */
enum { MAX_SIDES = 1 << 20 };

static enum factor_status gesv(const struct routine_arguments *arguments, blasint n, blasint sides,
                               void *a, blasint *pivots, void *b)
{
    if (lapack_has_nan(arguments, a, n))
        return HAS_NAN;
    enum scalar type = arguments->type;
    blasint failure = 0;
    if (part_size(type) == sizeof(float))
        (type == SCALAR_FLOAT ? sgesv_ : cgesv_)(&n, &sides, a, &n, pivots, b, &n, &failure);
    else
        (type == SCALAR_DOUBLE ? dgesv_ : zgesv_)(&n, &sides, a, &n, pivots, b, &n, &failure);
    if (lapack_has_nan(arguments, a, n)) /* infinities in a give NaN in its factors */
        return HAS_NAN;
    return failure ? FAILED : FACTORED;
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[1]->extent;
    int64_t n = extent[1], sides = least(extent[2], MAX_SIDES);
    return (struct phase_size){.items = extent[0],
                               .item_work = 256 + (double)(n * n) * (double)(n + extent[2]),
                               .thread_bytes = (size_t)(n * (n + sides + 1)) * arguments->size};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    size_t size = arguments->size;
    int64_t n = arguments->shapes[1]->extent[1], r = arguments->shapes[1]->extent[2];
    char *a = memory, *pivots = a + n * n * size, *b = pivots + n * size;
    for (int64_t item = first; item < end; item++) {
        enum factor_status status = FACTORED;
        for (int64_t side = 0; side < r && status == FACTORED; side += MAX_SIDES) {
            int64_t sides = least(MAX_SIDES, r - side), offset = item * n * r + side;
            lapack_transpose(size, a, n, arguments->operands[0] + item * n * n * size, n, n, n);
            lapack_transpose(size, b, n, arguments->operands[1] + offset * size, r, n, sides);
            status = gesv(arguments, (blasint)n, (blasint)sides, a, (blasint *)pivots, b);
            lapack_transpose(size, arguments->results[0] + offset * size, r, b, n, sides, n);
        }
        lapack_finish(arguments, item, n * r, status);
    }
}

CPU_ROUTINE(solve, {measure, run});
