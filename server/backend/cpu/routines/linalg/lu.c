#include "server/backend/cpu/routines/linalg/lu.h"

#include <complex.h>
#include <math.h>

#include "kernels/linalg/pivots.h"

static size_t factor_bytes(const struct routine_arguments *arguments)
{
    int64_t n = arguments->shapes[0]->extent[1];
    return array_padded((size_t)(n * n) *
                        (n <= CAREFUL_ORDER ? sizeof(c32_cdouble) : arguments->size));
}

size_t lu_bytes(const struct routine_arguments *arguments)
{
    return factor_bytes(arguments) +
           array_padded(arguments->shapes[0]->extent[1] * sizeof(blasint));
}

/* What LAPACK compares pivots by. */
static inline double size_at(const struct lu *lu, int64_t row, int64_t column)
{
    c32_cdouble entry = lapack_load(lu->type, lu->factors, column * lu->order + row);
    return fabs(entry.re) + fabs(entry.im);
}

static bool is_suspect(const struct lu *lu, bool single)
{
    double share = suspect_share(single), pivots[CAREFUL_ORDER];
    bool regular = true;
    for (int row = 0; row < lu->order; row++) {
        pivots[row] = size_at(lu, row, row);
        regular &= pivots[row] > 0;
        for (int k = 0; k < row; k++) {
            double multiplier = share * size_at(lu, row, k);
            regular &= (pivots[row] > multiplier * size_at(lu, k, row)) &
                       (pivots[row] > multiplier * pivots[k]);
        }
    }
    return !regular;
}

static bool has_cancelled(const struct lu *lu, int row, int column, bool single, bool careful)
{
    struct cancellation terms =
        cancellation_start(size_at(lu, row, column), column, single, careful);
    for (int k = column - 1; k >= 0; k--)
        cancellation_add(&terms, size_at(lu, row, k) * size_at(lu, k, column));
    return terms.cause > 0;
}

/* x / x is exactly 1, so that a repeated row becomes zero. */
static double complex quotient(double complex x, double complex y)
{
    if (x == y)
        return 1;
    return cimag(y) == 0 ? x / creal(y) : (double complex)((long double complex)x / y);
}

/* lu->factors holds the matrix, in complex128. */
static void factor_carefully(struct lu *lu, bool single)
{
    int64_t n = lu->order;
    double complex *a = (double complex *)lu->factors;
    lu->zero_pivot = false;
    for (int j = 0; j < n; j++) {
        double complex *column = a + j * n;
        int best = j;
        for (int row = j; row < n; row++) {
            if (has_cancelled(lu, row, j, single, true))
                column[row] = 0;
            if (size_at(lu, row, j) > size_at(lu, best, j))
                best = row;
        }
        lu->exchanges[j] = best + 1;
        for (int k = 0; k < n; k++) {
            double complex upper = a[k * n + j];
            a[k * n + j] = a[k * n + best];
            a[k * n + best] = upper;
        }
        lu->zero_pivot |= column[j] == 0;
        for (int row = j + 1; row < n && column[j] != 0; row++)
            column[row] = quotient(column[row], column[j]);
        for (int k = j + 1; k < n; k++)
            for (int row = j + 1; row < n; row++)
                a[k * n + row] -= column[row] * a[k * n + j];
    }
}

struct lu lu_factor(const struct routine_arguments *arguments, int64_t item, char *memory)
{
    blasint n = (blasint)arguments->shapes[0]->extent[1], failure = 0;
    enum scalar type = arguments->type;
    const char *a = arguments->operands[0] + item * n * n * arguments->size;
    struct lu lu = {n, type, memory, (blasint *)(memory + factor_bytes(arguments)),
                    .has_nan = lapack_has_nan(arguments, a, n)};
    if (lu.has_nan)
        return lu;
    lapack_transpose(arguments->size, lu.factors, n, a, n, n, n);
    LAPACK(type, getrf_, &n, &n, (void *)lu.factors, &n, lu.exchanges, &failure);
    lu.zero_pivot = failure != 0;

    bool single = part_size(type) == sizeof(float);
    if (n > CAREFUL_ORDER) {
        for (int j = 0; j < n; j++)
            lu.cancelled_pivot |= has_cancelled(&lu, j, j, single, false);
    } else if (is_suspect(&lu, single)) {
        lu.type = SCALAR_CDOUBLE;
        lapack_convert(lu.type, lu.factors, n, type, a, n, n, n);
        factor_carefully(&lu, single);
    }
    return lu;
}
