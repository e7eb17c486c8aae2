/* Norms of vectors and matrices. */
#include <math.h>

#include "server/compiler/arrays/linalg/spectral.h"
#include "server/compiler/timing/timing_rules.h"

static struct array vector_norm(struct lowering *g, struct array x, uint32_t axes, double order)
{
    struct array magnitude = apply(g, "abs", x);
    if (order == 1 || (order == INFINITY && count_along(x, axes) == 0))
        return sum(g, magnitude, axes);
    if (isinf(order))
        return reduce(g, order > 0 ? REDUCE_MAX : REDUCE_MIN, magnitude, axes);
    if (order == 0) {
        struct array count = sum(g, to_kind(g, x, KIND_BOOL), axes);
        return derive(build_convert(g, count.value, magnitude.value->type), ARRAYS(count, x));
    }
    return power_norm(g, x, axes, order);
}

static struct array matrix_norm(struct lowering *g, struct array x, const struct axes *axes,
                                struct term ord)
{
    if (ord.is == TERM_TEXT)
        return as_choice(g, ord, "fro nuc") == 0 ? vector_norm(g, x, axes->mask, 2)
                                                 : spectral_norm(g, x, axes->mask, NUCLEAR_NORM);
    double order = as_real(g, ord);
    if (fabs(order) == 2)
        return spectral_norm(g, x, axes->mask,
                             order > 0 ? GREATEST_SINGULAR_VALUE : LEAST_SINGULAR_VALUE);
    if (fabs(order) != 1 && !isinf(order))
        refuse_argument(g, ord, "'fro', 'nuc', 1, -1, 2, -2, inf or -inf for a matrix");
    int summed = axes->axis[isinf(order) != 0], other = axes->axis[isinf(order) == 0];
    struct array sums = vector_norm(g, x, 1U << summed, 1);
    return vector_norm(g, sums, 1U << (other - (other > summed)), copysign(INFINITY, order));
}

static struct array as_floating(struct lowering *g, struct term x)
{
    struct array array = as_array(g, x);
    promote(g, KIND_REAL, &array, 1);
    return array;
}

static struct term lower_norm(struct lowering *g, const struct term *arg)
{
    struct array x = as_floating(g, arg[0]);
    struct axes axes = as_axes(g, arg[2], rank_of(x));
    if (is_none(arg[1]) ||
        (arg[1].is == TERM_TEXT && as_choice(g, arg[1], axes.count == 2 ? "fro nuc" : "fro") == 0))
        x = vector_norm(g, x, axes.mask, 2);
    else if (axes.count == 1)
        x = vector_norm(g, x, axes.mask, as_real(g, arg[1]));
    else if (axes.count == 2)
        x = matrix_norm(g, x, &axes, arg[1]);
    else
        refuse(g, "with an ord there must be one axis or two, not %d", axes.count);
    return array_term(as_bool(g, arg[3]) ? expand(g, x, axes.mask) : x);
}

static struct term lower_vector_norm(struct lowering *g, const struct term *arg)
{
    struct array x = as_floating(g, arg[0]);
    uint32_t axes = as_axes(g, arg[1], rank_of(x)).mask;
    x = vector_norm(g, x, axes, as_real(g, arg[3]));
    return array_term(as_bool(g, arg[2]) ? expand(g, x, axes) : x);
}

static struct term lower_matrix_norm(struct lowering *g, const struct term *arg)
{
    struct array x = as_floating(g, arg[0]);
    struct axes axes = {0};
    axes_push(&axes, as_axis(g, int_term(-2), rank_of(x)));
    axes_push(&axes, rank_of(x) - 1);
    x = matrix_norm(g, x, &axes, arg[2]);
    return array_term(as_bool(g, arg[1]) ? expand(g, x, axes.mask) : x);
}

static const struct op ops[] = {
    ROW("norm", "x, ord=None, axis=None, keepdims=False", lower_norm,
        "A vector or matrix norm, by default the root of the sum of squares.",
        .namespaces = "linalg", .timing = time_reduction),
    ROW("linalg.vector_norm", "x, axis=None, keepdims=False, ord=2", lower_vector_norm,
        "The norm of the values along any axes, taken as one vector.", .timing = time_reduction),
    ROW("linalg.matrix_norm", "x, keepdims=False, ord='fro'", lower_matrix_norm,
        "The norm of each matrix in the last two axes: 'fro', 'nuc', 1, -1, 2, -2, inf or -inf."),
    {0},
};

const struct family norm_family = {"Norms", ops, NULL};
