/* Solves linear systems, by LU or with a triangle. An item is a system. */
#include <string.h>

#include "server/backend/cpu/routines/linalg/lu.h"

/* More right-hand sides than this are solved in several calls, which bounds their copy. */
enum { MAX_SIDES = 1 << 10 };

static double work(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[1]->extent;
    return 256 + (double)(extent[1] * extent[1]) * (double)(extent[1] + extent[2]);
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[1]->extent;
    return (struct phase_size){.items = extent[0],
                               .calls_lapack = true,
                               .item_work = work(arguments),
                               .thread_bytes = lu_bytes(arguments) +
                                               (size_t)(extent[1] * least(extent[2], MAX_SIDES)) *
                                                   sizeof(c32_cdouble)};
}

static void substitute(const struct routine_arguments *arguments, struct lu *lu, int64_t item,
                       void *copy)
{
    int64_t n = lu->order, r = arguments->shapes[1]->extent[2];
    for (int64_t side = 0; side < r; side += MAX_SIDES) {
        blasint sides = (blasint)least(MAX_SIDES, r - side), failure;
        size_t offset = (size_t)(item * n * r + side) * arguments->size;
        lapack_convert(lu->type, copy, n, arguments->type, arguments->operands[1] + offset, r, n,
                       sides);
        LAPACK(lu->type, getrs_, (char[]){"N"}, &lu->order, &sides, (void *)lu->factors, &lu->order,
               lu->exchanges, copy, &lu->order, &failure);
        lapack_convert(arguments->type, arguments->results[0] + offset, r, lu->type, copy, n, sides,
                       n);
    }
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    const int64_t *extent = arguments->shapes[1]->extent;
    for (int64_t item = first; item < end; item++) {
        struct lu lu = lu_factor(arguments, item, memory);
        enum factor_status status = lu.zero_pivot || lu.cancelled_pivot ? FAILED : FACTORED;
        /* Infinities in the matrix may give NaN in its factors. */
        struct routine_arguments factors = {.type = lu.type,
                                            .size = dtypes[scalar_dtype(lu.type)].size};
        if (lu.has_nan || lapack_has_nan(&factors, lu.factors, lu.order))
            status = HAS_NAN;
        if (status == FACTORED)
            substitute(arguments, &lu, item, memory + lu_bytes(arguments));
        lapack_finish(arguments, item, extent[1] * extent[2], status);
    }
}

CPU_ROUTINE(solve, {measure, run});

static struct phase_size measure_upper(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[1]->extent;
    if (extent[2] > INT32_MAX)
        arena_fail(arguments->arena, STATUS_LIMIT,
                   "a triangular solve on the CPU takes fewer than 2^31 columns");
    return (struct phase_size){
        .items = extent[0], .calls_lapack = true, .item_work = work(arguments)};
}

/* BLAS reads the row-major matrices as their transposes, and so solves from the right. */
static void run_upper(const struct routine_arguments *arguments, int64_t first, int64_t end,
                      __attribute__((unused)) char *memory)
{
    blasint n = (blasint)arguments->shapes[1]->extent[1],
            r = (blasint)arguments->shapes[1]->extent[2];
    size_t bytes = (size_t)n * r * arguments->size;
    union number one = number_convert((union number){.i = 1}, SCALAR_INT, arguments->type);
    for (int64_t item = first; item < end; item++) {
        void *x = memcpy(arguments->results[0] + item * bytes,
                         arguments->operands[1] + item * bytes, bytes);
        void *a = (void *)(arguments->operands[0] + item * n * n * arguments->size);
        LAPACK(arguments->type, trsm_, (char[]){"R"}, (char[]){"L"}, (char[]){"N"}, (char[]){"N"},
               &r, &n, (void *)&one, a, &n, x, &r);
    }
}

CPU_ROUTINE(solve_upper, {measure_upper, run_upper});
