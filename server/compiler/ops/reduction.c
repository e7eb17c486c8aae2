/* Reductions. Each has x and axis as its first parameters. */
#include <math.h>

#include "server/compiler/timing/timing_rules.h"

static uint32_t reduced_axes(struct lowering *g, struct array x, struct term axis)
{
    return as_axes(g, axis, rank_of(x)).mask;
}

static struct array keep(struct lowering *g, struct array x, uint32_t axes, struct term keepdims)
{
    return as_bool(g, keepdims) ? expand(g, x, axes) : x;
}

/* x in the precision that `dtype` is computed in, if there is one. */
static struct array accumulated(struct lowering *g, struct array x, struct term dtype)
{
    return is_none(dtype) ? x : cast(g, x, dtypes[as_dtype(g, dtype)].computed, false).array;
}

enum { MEAN = -1 };

static struct term lower_total(struct lowering *g, const struct term *arg)
{
    struct array x = accumulated(g, as_array(g, arg[0]), arg[2]);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    x = g->op->variant == MEAN          ? mean(g, x, axes)
        : g->op->variant == REDUCE_PROD ? product_along(g, x, axes)
                                        : sum(g, x, axes);
    return with_dtype(g, keep(g, x, axes, arg[3]), arg[2]);
}

static struct term lower_extreme(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    return array_term(keep(g, reduce(g, g->op->variant, x, axes), axes, arg[2]));
}

static struct term lower_truth(struct lowering *g, const struct term *arg)
{
    struct array x = to_kind(g, as_array(g, arg[0]), KIND_BOOL);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    struct array needed = weak_int(g, g->op->variant ? count_along(x, axes) : 1);
    return array_term(keep(g, apply(g, "greater_equal", sum(g, x, axes), needed), axes, arg[2]));
}

static struct term lower_median(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    return array_term(keep(g, median(g, x, axes), axes, arg[2]));
}

static struct term lower_spread(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    struct array spread = variance(g, x, axes, as_real(g, arg[2]), g->op->variant);
    return array_term(keep(g, spread, axes, arg[3]));
}

static struct term lower_vdot(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), y = as_array(g, arg[1]);
    if (is_none(arg[2]) && size_of(x) != size_of(y))
        refuse(g, "shapes %s and %s differ in size", SHAPE_TEXT(x), SHAPE_TEXT(y));
    if (is_none(arg[2]))
        y = reshape(g, y, shape_of(x));
    struct array pair[] = {conjugate(g, x), y};
    match_precision(g, pair, 2);
    struct array products = multiply(g, pair[0], pair[1]);
    uint32_t axes = reduced_axes(g, products, arg[2]);
    return array_term(keep(g, sum_in_dtype(g, products, axes), axes, arg[3]));
}

static struct term lower_cumsum(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = accumulated(g, as_array_along(g, arg[0], arg[1], &axis), arg[2]);
    promote(g, KIND_INT, &x, 1);
    return with_dtype(g, along_lines(g, CALL(cumsum), x, axis), arg[2]);
}

/* ---- Norms ---- */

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
    double order = as_real(g, ord);
    if (fabs(order) != 1 && !isinf(order))
        refuse_argument(g, ord, "'fro', 1, -1, inf or -inf for a matrix");
    int summed = axes->axis[isinf(order) != 0], other = axes->axis[isinf(order) == 0];
    struct array sums = vector_norm(g, x, 1U << summed, 1);
    return vector_norm(g, sums, 1U << (other - (other > summed)), copysign(INFINITY, order));
}

static struct term lower_norm(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct axes axes = as_axes(g, arg[2], rank_of(x));
    promote(g, KIND_REAL, &x, 1);
    if (is_none(arg[1]) || (arg[1].is == TERM_TEXT && as_choice(g, arg[1], "fro") == 0))
        x = vector_norm(g, x, axes.mask, 2);
    else if (axes.count == 1)
        x = vector_norm(g, x, axes.mask, as_real(g, arg[1]));
    else if (axes.count == 2)
        x = matrix_norm(g, x, &axes, arg[1]);
    else
        refuse(g, "with an ord there must be one axis or two, not %d", axes.count);
    return array_term(keep(g, x, axes.mask, arg[3]));
}

#define TOTAL "x, axis=None, dtype=None, keepdims=False"
#define PLAIN "x, axis=None, keepdims=False"
#define SPREAD "x, axis=None, ddof=0, keepdims=False"

static const struct op ops[] = {
    ROW("sum", TOTAL, lower_total, "The sum.", .variant = REDUCE_SUM),
    ROW("prod", TOTAL, lower_total, "The product.", .variant = REDUCE_PROD),
    ROW("mean", TOTAL, lower_total, "The mean.", .variant = MEAN),
    ROW("min", PLAIN, lower_extreme, "The least value, or NaN if there is one.", .aliases = "amin",
        .variant = REDUCE_MIN),
    ROW("max", PLAIN, lower_extreme, "The greatest value, or NaN if there is one.",
        .aliases = "amax", .variant = REDUCE_MAX),
    ROW("argmin", PLAIN, lower_extreme, "The first place of the min, in C order over the axes.",
        .variant = REDUCE_ARGMIN),
    ROW("argmax", PLAIN, lower_extreme, "The first place of the max, in C order over the axes.",
        .variant = REDUCE_ARGMAX),
    ROW("any", PLAIN, lower_truth, "Whether any value is true.", .variant = false),
    ROW("all", PLAIN, lower_truth, "Whether every value is true.", .variant = true),
    ROW("median", PLAIN, lower_median, "The middle value."),
    ROW("var", SPREAD, lower_spread, "The variance, which is real.", .variant = false),
    ROW("std", SPREAD, lower_spread, "The standard deviation, which is real.", .variant = true),
    ROW("vdot", "x, y, axis=None, keepdims=False", lower_vdot, "The sum of conj(x) * y."),
    ROW("norm", "x, ord=None, axis=None, keepdims=False", lower_norm,
        "A vector or matrix norm, by default the root of the sum of squares.",
        .namespaces = "linalg"),
    ROW("cumsum", "x, axis=None, dtype=None", lower_cumsum, "Running sums.",
        .aliases = "cumulative_sum", .timing = time_cumsum),
    {0},
};

const struct family reduction_family = {"Reductions", ops, time_reduction};
