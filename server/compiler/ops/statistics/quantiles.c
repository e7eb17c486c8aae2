/* Medians and quantiles, from the order statistics on either side of them. */
#include <math.h>

#include "server/compiler/arrays/order.h"
#include "server/compiler/timing/timing_rules.h"

/* Flags in a row's variant. */
enum { SKIPS_NAN = 1, PERCENT = 2 };

/* In the order of METHODS. Those up to NEAREST give one of the values, and the others interpolate.
 * All but the last four of NumPy's are from Hyndman and Fan, The American Statistician 50, 1996. */
enum method {
    INVERTED_CDF,
    CLOSEST_OBSERVATION,
    LOWER,
    HIGHER,
    NEAREST,
    MIDPOINT,
    AVERAGED_INVERTED_CDF,
    LINEAR,
    INTERPOLATED_INVERTED_CDF,
    HAZEN,
    WEIBULL,
    MEDIAN_UNBIASED,
    NORMAL_UNBIASED,
};

#define METHODS                                                                                    \
    "inverted_cdf closest_observation lower higher nearest midpoint averaged_inverted_cdf linear " \
    "interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased"

/* The reduced axes as one last axis. */
static struct array as_lines(struct lowering *g, struct array x, uint32_t axes)
{
    return merge_axes(g, x, axes, rank_of(x) - __builtin_popcount(axes));
}

/* How many values of each line count. The lines' last axis is kept. */
static struct array sample_sizes(struct lowering *g, struct array lines)
{
    if (!(g->op->variant & SKIPS_NAN) || kind_of(lines) < KIND_REAL)
        return weak_int(g, extent_of(lines, -1));
    uint32_t last = 1U << (rank_of(lines) - 1);
    return as_index(expand(g, sum(g, apply(g, "equal", lines, lines), last), last));
}

/* Replaces each of one or two arrays of ranks by the values that have them. NaN sorts last, so the
 * greatest value shows whether a line has any. */
static void look_up(struct lowering *g, struct array lines, struct array *ranks, int count)
{
    int last = rank_of(lines) - 1;
    bool spreads_nan = !(g->op->variant & SKIPS_NAN) && kind_of(lines) >= KIND_REAL;
    struct shape shape = *shape_of(lines);
    int64_t width = shape.extent[last] = rank_of(ranks[0]) ? extent_of(ranks[0], -1) : 1;
    struct array parts[3];
    for (int i = 0; i < count; i++)
        parts[i] = broadcast(g, ranks[i], &shape);
    shape.extent[last] = 1;
    parts[count] = broadcast(g, weak_int(g, extent_of(lines, -1) - 1), &shape);

    struct array found =
        order_statistics(g, lines, concatenate(g, parts, count + spreads_nan, last));
    for (int i = 0; i < count; i++) {
        ranks[i] = slice(g, found, last, i * width, width);
        if (spreads_nan) {
            struct array greatest = slice(g, found, last, count * width, 1);
            ranks[i] = where(g, apply(g, "isnan", greatest), greatest, ranks[i]);
        }
    }
}

static struct term lower_median(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), result;
    uint32_t axes = as_axes(g, arg[1], rank_of(x)).mask;
    if (kind_of(x) < KIND_REAL)
        x = to_kind(g, x, KIND_REAL);
    if (g->op->variant & SKIPS_NAN)
        require_order(g, x);
    if (count_along(x, axes) == 0) {
        result = mean(g, x, axes);
    } else {
        struct array lines = as_lines(g, x, axes), size = sample_sizes(g, lines);
        struct array one = weak_int(g, 1);
        struct array middle[] = {apply(g, "right_shift", subtract(g, size, one), one),
                                 apply(g, "right_shift", size, one)};
        int count = middle[0].value == middle[1].value ? 1 : 2;
        look_up(g, lines, middle, count);
        result = count == 1 ? middle[0] : midpoint(g, middle[0], middle[1]);
        result = select_at(g, result, rank_of(result) - 1, 0);
    }
    return array_term(as_bool(g, arg[2]) ? expand(g, result, axes) : result);
}

/* Where the quantile q lies among n sorted values, counting from 0. It may be out of range. */
static struct array position(struct lowering *g, enum method method, struct array n, struct array q)
{
    static const double alphas[] = {[HAZEN] = 0.5, 0, 1.0 / 3, 3.0 / 8};
    struct array one = weak_real(g, 1), share = multiply(g, n, q);
    struct array linear = multiply(g, subtract(g, n, one), q);
    switch (method) {
    case INVERTED_CDF:
        return subtract(g, apply(g, "ceil", share), one);
    case CLOSEST_OBSERVATION:
        return subtract(g, apply(g, "round", share), one);
    case LOWER:
    case HIGHER:
    case NEAREST:
        return apply(g, method == LOWER ? "floor" : method == HIGHER ? "ceil" : "round", linear);
    case MIDPOINT:
        return scale(g, add(g, apply(g, "floor", linear), apply(g, "ceil", linear)), 0.5);
    case AVERAGED_INVERTED_CDF:
        return scale(g, subtract(g, add(g, apply(g, "floor", share), apply(g, "ceil", share)), one),
                     0.5);
    case LINEAR:
        return linear;
    case INTERPOLATED_INVERTED_CDF:
        return subtract(g, share, one);
    default:
        share = add(g, share, scale(g, q, 1 - 2 * alphas[method]));
        return add(g, share, weak_real(g, alphas[method] - 1));
    }
}

/* From the nearer end, so that both ends are exact. */
static struct array interpolate(struct lowering *g, struct array a, struct array b, struct array t)
{
    struct array rise = subtract(g, b, a);
    return where(g, apply(g, "less", t, weak_real(g, 0.5)), add(g, a, multiply(g, rise, t)),
                 subtract(g, b, multiply(g, rise, subtract(g, weak_real(g, 1), t))));
}

/* The quantiles of each line, along its last axis. `shares` is a weak vector of doubles. */
static struct array quantiles(struct lowering *g, struct array lines, struct array shares,
                              enum method method)
{
    struct array n = sample_sizes(g, lines), last = subtract(g, n, weak_int(g, 1));
    struct array place = apply(g, "minimum", position(g, method, n, shares), last);
    place = apply(g, "maximum", place, weak_int(g, 0));
    struct array below = as_index(to_kind(g, place, KIND_INT));
    struct array ends[] = {below, apply(g, "minimum", add(g, below, weak_int(g, 1)), last)};
    look_up(g, lines, ends, method <= NEAREST ? 1 : 2);
    if (method <= NEAREST)
        return ends[0];
    return interpolate(g, in_double(g, ends[0]), in_double(g, ends[1]), subtract(g, place, below));
}

static struct term lower_quantile(struct lowering *g, const struct term *arg)
{
    enum { X, Q, AXIS, METHOD, KEEPDIMS };
    struct array x = as_array(g, arg[X]), q = as_array(g, arg[Q]);
    require_order(g, x);
    require_order(g, q);
    uint32_t axes = as_axes(g, arg[AXIS], rank_of(x)).mask;
    enum method method = as_choice(g, arg[METHOD], METHODS);
    bool percent = g->op->variant & PERCENT;
    if (method == LINEAR && !percent && kind_of(q) < KIND_REAL)
        method = LOWER; /* at 0 or 1, where NumPy keeps x's dtype */
    if (kind_of(x) == KIND_BOOL && method > NEAREST)
        refuse_type(g, arg[X], "made of numbers");

    struct array shares = weak(in_double(g, flatten(g, q)).value);
    shares = percent ? divide(g, shares, weak_real(g, 100)) : shares;
    struct array lines = as_lines(g, x, axes);
    if (extent_of(lines, -1) == 0 && !(g->op->variant & SKIPS_NAN))
        refuse_as(g, ERROR_INDEX, "there is nothing to choose from along an empty axis of shape %s",
                  SHAPE_TEXT(x));
    if (extent_of(lines, -1) == 0)
        lines = extend(g, lines, rank_of(lines) - 1, 0, 1, weak_real(g, NAN), weak_real(g, NAN));
    struct array result = quantiles(g, lines, shares, method);
    struct array clipped = apply(g, "clip", shares, weak_real(g, 0), weak_real(g, 1));
    require_none(g, apply(g, "not_equal", shares, clipped), result,
                 percent ? "percentiles are not from 0 to 100" : "quantiles are not from 0 to 1");

    /* One number for q leaves x's precision as it is. An array of them promotes with it. */
    struct array model = to_kind(g, select_at(g, lines, rank_of(lines) - 1, 0), KIND_REAL);
    model = expand(g, model, 1U << rank_of(model));
    if (rank_of(q) > 0 || !is_weak(q))
        model = add(g, model, to_kind(g, generated(flatten(g, q)), KIND_REAL));
    if (method > NEAREST)
        result = in_precision_of(g, result, model);

    struct shape shape = *shape_of(q);
    for (int axis = 0; axis < rank_of(x); axis++)
        if (!(axes >> axis & 1) || as_bool(g, arg[KEEPDIMS]))
            shape_push(g, &shape, axes >> axis & 1 ? 1 : extent_of(x, axis));
    return array_term(reshape(g, move_axis(g, result, rank_of(result) - 1, 0), &shape));
}

static const struct timing *time_quantile(struct lowering *g, const struct term *arg,
                                          struct array y)
{
    return rank_of(as_array(g, arg[1])) ? NULL : time_reduction(g, arg, y);
}

#define MEDIAN "x|a, axis=None, keepdims=False, overwrite_input=False"
#define QUANTILE "x|a, q, axis=None, method='linear', keepdims=False, overwrite_input=False"

static const struct op ops[] = {
    ROW("median", MEDIAN, lower_median, "The middle value.", .timing = time_reduction),
    ROW("quantile", QUANTILE, lower_quantile,
        "The value that a share q of the values lie below, by any of NumPy's methods."),
    ROW("percentile", QUANTILE, lower_quantile, "quantile, with q in percent.", .variant = PERCENT),
    ROW("nanmedian", MEDIAN, lower_median, "median, skipping NaN.", .variant = SKIPS_NAN,
        .timing = time_reduction),
    ROW("nanquantile", QUANTILE, lower_quantile, "quantile, skipping NaN.", .variant = SKIPS_NAN),
    ROW("nanpercentile", QUANTILE, lower_quantile, "percentile, skipping NaN.",
        .variant = PERCENT | SKIPS_NAN),
    {0},
};

const struct family quantile_family = {"Quantiles", ops, time_quantile};
