/* Determinants, as products of LU's pivots. An item is a matrix. */
#include <math.h>

#include "kernels/linalg/pivots.h"
#include "server/backend/cpu/routines/linalg/lu.h"

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct phase_size){.items = extent[0],
                               .calls_lapack = true,
                               .item_work = 256 + pow((double)extent[1], 3),
                               .thread_bytes = lu_bytes(arguments)};
}

static struct determinant determinant_of(const struct lu *lu)
{
    if (lu->has_nan)
        return (struct determinant){{NAN, NAN}, 0};
    struct determinant product = {{!lu->zero_pivot, 0}, 0};
    for (int64_t j = 0; j < lu->order && !lu->zero_pivot; j++) {
        c32_cdouble pivot = lapack_load(lu->type, lu->factors, j * lu->order + j);
        determinant_multiply(
            &product, lu->exchanges[j] == j + 1 ? pivot : (c32_cdouble){-pivot.re, -pivot.im});
    }
    return product;
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    for (int64_t item = first; item < end; item++) {
        struct lu lu = lu_factor(arguments, item, memory);
        struct determinant product = determinant_of(&lu);
        lapack_store(arguments->type, arguments->results[0], item, product.significand);
        ((int32_t *)arguments->results[1])[item] = product.exponent;
    }
}

CPU_ROUTINE(determinant, {measure, run});
