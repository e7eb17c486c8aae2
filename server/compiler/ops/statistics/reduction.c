/* Reductions. Most have x and axis as their first parameters. One that skips NaN is its namesake
 * with a narrower `where`. */
#include <math.h>

#include "server/compiler/timing/timing_rules.h"

/* A row's variant is one of these or an enum reducer, maybe with the flag SKIPS_NAN. */
enum { MEAN = REDUCE_ARGMAX + 1, VARIANCE, DEVIATION, ANY, ALL, SKIPS_NAN = 16 };

static int operation(const struct lowering *g)
{
    return g->op->variant & ~SKIPS_NAN;
}

static uint32_t reduced_axes(struct lowering *g, struct array x, struct term axis)
{
    return as_axes(g, axis, rank_of(x)).mask;
}

static struct array keep(struct lowering *g, struct array x, uint32_t axes, struct term keepdims)
{
    return as_bool(g, keepdims) ? expand(g, x, axes) : x;
}

static bool is_given(struct lowering *g, struct term where)
{
    return !(resolve_number(g, &where) && where.type == SCALAR_BOOL && where.number.b);
}

/* Which elements of x take part, in its shape. NULL if all do. */
static const struct array *selection(struct lowering *g, struct array x, struct term where)
{
    bool skips = g->op->variant & SKIPS_NAN && kind_of(x) >= KIND_REAL;
    if (!skips && !is_given(g, where))
        return NULL;
    struct array mask = as_array(g, where);
    if (kind_of(mask) != KIND_BOOL && where.is == TERM_ARRAY)
        refuse_type(g, where, "made of booleans");
    mask = broadcast(g, to_kind(g, mask, KIND_BOOL), shape_of(x));
    if (skips)
        mask = apply(g, "logical_and", mask, apply(g, "equal", x, x));
    return arena_copy(g->arena, &mask, sizeof mask);
}

/* The term, converted to x's dtype as NumPy converts `initial`. */
static struct array as_initial(struct lowering *g, struct term initial, struct array x)
{
    struct array value = as_array(g, initial);
    if (rank_of(value) > 0)
        refuse_argument(g, initial, "one number");
    if (kind_of(value) == KIND_COMPLEX && kind_of(x) != KIND_COMPLEX)
        refuse_type(g, initial, "real, as x is");
    require_fit(g, value, dtype_of(x));
    if (kind_of(x) < KIND_REAL)
        return to_dtype(g, value, dtype_of(x));
    return in_precision_of(g, to_kind(g, value, kind_of(x)), x);
}

static struct array total(struct lowering *g, struct array x, uint32_t axes,
                          const struct array *mask, struct term initial)
{
    bool multiplies = operation(g) == REDUCE_PROD;
    if (mask)
        x = where(g, *mask, x, weak_int(g, multiplies));
    x = multiplies ? product_along(g, x, axes) : sum(g, x, axes);
    return is_none(initial)
               ? x
               : apply(g, multiplies ? "multiply" : "add", x, as_initial(g, initial, x));
}

static struct term lower_total(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    const struct array *mask = selection(g, x, arg[operation(g) == MEAN ? 4 : 5]);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    x = in_accumulator(g, x, arg[2]);
    x = operation(g) == MEAN ? masked_mean(g, x, axes, mask) : total(g, x, axes, mask, arg[4]);
    return with_dtype(g, keep(g, x, axes, arg[3]), arg[2]);
}

static struct array any_along(struct lowering *g, struct array truths, uint32_t axes)
{
    return to_kind(g, sum(g, truths, axes), KIND_BOOL);
}

/* Floating x, with a value that cannot win a search for the least or the greatest where the mask is
 * false. */
static struct array losing_unless(struct lowering *g, struct array mask, struct array x, bool least)
{
    struct array loser = weak_real(g, least ? INFINITY : -INFINITY);
    return where(g, mask, x,
                 kind_of(x) == KIND_COMPLEX ? apply(g, "complex", loser, loser) : loser);
}

static struct term lower_extreme(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), result;
    uint32_t axes = reduced_axes(g, x, arg[1]);
    const struct array *mask = selection(g, x, arg[4]);
    bool least = operation(g) == REDUCE_MIN;
    if (!is_none(arg[3])) {
        struct array initial = as_initial(g, arg[3], x);
        struct shape shape = shape_without(shape_of(x), axes);
        result = broadcast(g, initial, &shape);
        if (count_along(x, axes) > 0)
            result = apply(g, least ? "minimum" : "maximum", result,
                           reduce(g, operation(g), mask ? where(g, *mask, x, initial) : x, axes));
    } else if (is_given(g, arg[4])) {
        refuse(g, "where needs initial too, for the case that it selects nothing");
    } else if (mask) {
        result = where(g, any_along(g, *mask, axes),
                       reduce(g, operation(g), losing_unless(g, *mask, x, least), axes),
                       weak_real(g, NAN));
    } else {
        result = reduce(g, operation(g), x, axes);
    }
    return array_term(keep(g, result, axes, arg[2]));
}

static struct term lower_position(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    if (!(g->op->variant & SKIPS_NAN) || kind_of(x) < KIND_REAL)
        return array_term(keep(g, reduce(g, operation(g), x, axes), axes, arg[2]));
    struct array valid = apply(g, "equal", x, x);
    struct array found =
        reduce(g, operation(g), losing_unless(g, valid, x, operation(g) == REDUCE_ARGMIN), axes);
    require_none(g, apply(g, "logical_not", any_along(g, valid, axes)), found,
                 "slices hold only NaN");
    return array_term(keep(g, found, axes, arg[2]));
}

static struct term lower_ptp(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    if (kind_of(x) == KIND_BOOL)
        refuse_type(g, arg[0], "made of numbers");
    struct array span = subtract(g, reduce(g, REDUCE_MAX, x, axes), reduce(g, REDUCE_MIN, x, axes));
    return array_term(keep(g, span, axes, arg[2]));
}

/* ---- Truth ---- */

static struct array all_along(struct lowering *g, struct array truths, uint32_t axes)
{
    return apply(g, "greater_equal", sum(g, truths, axes), weak_int(g, count_along(truths, axes)));
}

static struct term lower_truth(struct lowering *g, const struct term *arg)
{
    struct array x = to_kind(g, as_array(g, arg[0]), KIND_BOOL);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    const struct array *mask = selection(g, x, arg[3]);
    if (mask)
        x = where(g, *mask, x, filled(g, KIND_BOOL, operation(g) == ALL, NO_AXES));
    x = operation(g) == ALL ? all_along(g, x, axes) : any_along(g, x, axes);
    return array_term(keep(g, x, axes, arg[2]));
}

static struct term lower_count_nonzero(struct lowering *g, const struct term *arg)
{
    struct array x = to_kind(g, as_array(g, arg[0]), KIND_BOOL);
    uint32_t axes = reduced_axes(g, x, arg[1]);
    return array_term(keep(g, sum(g, x, axes), axes, arg[2]));
}

static struct term lower_allclose(struct lowering *g, const struct term *arg)
{
    struct array close = as_array(g, call_op_with(g, "isclose", arg, 5));
    return array_term(all_along(g, close, all_axes(close)));
}

static struct term lower_array_equal(struct lowering *g, const struct term *arg)
{
    struct array a = as_typed_array(g, arg[0]), b = as_typed_array(g, arg[1]);
    if (!shape_equal(shape_of(a), shape_of(b)))
        return array_term(filled(g, KIND_BOOL, false, NO_AXES));
    struct array same = apply(g, "equal", a, b);
    if (as_bool(g, arg[2]))
        same = apply(g, "logical_or", same,
                     apply(g, "logical_and", apply(g, "isnan", a), apply(g, "isnan", b)));
    return array_term(all_along(g, same, all_axes(same)));
}

/* ---- Moments ---- */

static struct term lower_spread(struct lowering *g, const struct term *arg)
{
    enum { X, AXIS, DTYPE, DDOF, KEEPDIMS, WHERE, CENTRE, CORRECTION };
    if (arg[DTYPE].is == TERM_NUMBER || arg[DTYPE].is == TERM_ARRAY)
        refuse_as(g, ERROR_TYPE, "the third argument is a dtype, as in NumPy: give ddof= by name");
    struct array x = as_array(g, arg[X]), centre;
    struct spread spread = {.axes = reduced_axes(g, x, arg[AXIS]),
                            .mask = selection(g, x, arg[WHERE]),
                            .ddof = as_real(g, arg[DDOF]),
                            .root = operation(g) == DEVIATION,
                            .skips_nan = g->op->variant & SKIPS_NAN && kind_of(x) >= KIND_REAL};
    if (!is_none(arg[CORRECTION]) && spread.ddof != 0)
        refuse(g, "give ddof or correction, not both");
    if (!is_none(arg[CORRECTION]))
        spread.ddof = as_real(g, arg[CORRECTION]);
    if (!is_none(arg[CENTRE])) {
        centre = in_double(g, broadcast(g, as_array(g, arg[CENTRE]), shape_of(x)));
        spread.centre = &centre;
    }
    if (!is_none(arg[DTYPE]) && !scalar_is_single(dtype_scalar(as_dtype(g, arg[DTYPE]))))
        x = in_double(g, x);
    return with_dtype(g, keep(g, variance(g, x, &spread), spread.axes, arg[KEEPDIMS]), arg[DTYPE]);
}

/* Weights in x's shape. They may be given for the reduced axes alone, in the order of `axis`. */
static struct array as_weights(struct lowering *g, struct term given, struct array x,
                               struct term axis)
{
    struct array weights = as_array(g, given);
    if (shape_equal(shape_of(weights), shape_of(x)))
        return weights;
    if (is_none(axis))
        refuse_as(g, ERROR_TYPE, "give an axis, since weights has shape %s but x has %s",
                  SHAPE_TEXT(weights), SHAPE_TEXT(x));
    struct axes axes = as_axes(g, axis, rank_of(x));
    struct view view = {.shape = *shape_of(x)};
    bool fits = rank_of(weights) == axes.count;
    for (int i = 0; fits && i < axes.count; i++) {
        fits = extent_of(weights, i) == extent_of(x, axes.axis[i]);
        view.axes[i].step[axes.axis[i]] = 1;
    }
    if (!fits)
        refuse(g, "weights of shape %s do not fit those axes of shape %s", SHAPE_TEXT(weights),
               SHAPE_TEXT(x));
    return take_view(g, weights, &view);
}

static struct term lower_average(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), average, weight;
    uint32_t axes = reduced_axes(g, x, arg[1]);
    if (is_none(arg[2])) {
        average = mean(g, x, axes);
        weight = filled(g, kind_of(average), (double)count_along(x, axes), shape_of(average));
        weight = in_precision_of(g, generated(weight), average);
    } else {
        struct array pair[] = {kind_of(x) < KIND_REAL ? to_kind(g, x, KIND_REAL) : x,
                               as_weights(g, arg[2], x, arg[1])};
        struct array model = multiply(g, pair[0], pair[1]), wide = in_double(g, pair[1]);
        weight = sum(g, wide, axes);
        average = divide(g, sum(g, multiply(g, in_double(g, x), wide), axes), weight);
        average = in_precision_of(g, average, model);
        require_none(g, apply(g, "equal", weight, weak_int(g, 0)), average,
                     "sums of weights are zero");
        weight = in_precision_of(g, to_kind(g, weight, kind_of(average)), model);
    }
    struct term results[] = {array_term(keep(g, average, axes, arg[4])),
                             array_term(keep(g, weight, axes, arg[4]))};
    return as_bool(g, arg[3]) ? tuple_term(g, results, 2) : results[0];
}

static struct term lower_vdot(struct lowering *g, const struct term *arg)
{
    struct array x = as_typed_array(g, arg[0]), y = as_typed_array(g, arg[1]);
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

#define PLAIN "x|a, axis=None, keepdims=False"
#define TYPED "x|a, axis=None, dtype=None, keepdims=False"
#define TOTAL TYPED ", initial=None, where=True"
#define EXTREME PLAIN ", initial=None, where=True"
#define SPREAD                                                                                     \
    "x|a, axis=None, dtype=None, ddof=0, keepdims=False, where=True, mean=None, correction=None"

static const struct op ops[] = {
    ROW("sum", TOTAL, lower_total, "The sum.", .variant = REDUCE_SUM),
    ROW("prod", TOTAL, lower_total, "The product.", .variant = REDUCE_PROD),
    ROW("mean", TYPED ", where=True", lower_total, "The mean.", .variant = MEAN),
    ROW("average", "x|a, axis=None, weights=None, returned=False, keepdims=False", lower_average,
        "The weighted mean, and if asked the sum of the weights.", .floating = true),
    ROW("min", EXTREME, lower_extreme, "The least value, or NaN if there is one.",
        .aliases = "amin", .variant = REDUCE_MIN),
    ROW("max", EXTREME, lower_extreme, "The greatest value, or NaN if there is one.",
        .aliases = "amax", .variant = REDUCE_MAX),
    ROW("ptp", PLAIN, lower_ptp, "The max less the min."),
    ROW("argmin", PLAIN, lower_position, "The first place of the min, in C order over the axes.",
        .variant = REDUCE_ARGMIN),
    ROW("argmax", PLAIN, lower_position, "The first place of the max, in C order over the axes.",
        .variant = REDUCE_ARGMAX),
    ROW("any", PLAIN ", where=True", lower_truth, "Whether any value is true.", .variant = ANY),
    ROW("all", PLAIN ", where=True", lower_truth, "Whether every value is true.", .variant = ALL),
    ROW("count_nonzero", PLAIN, lower_count_nonzero, "How many values are not zero."),
    ROW("allclose", "a, b, rtol=1e-05, atol=1e-08, equal_nan=False", lower_allclose,
        "Whether isclose holds everywhere."),
    ROW("array_equal", "a1, a2, equal_nan=False", lower_array_equal,
        "Whether two arrays have the same shape and values."),
    ROW("var", SPREAD, lower_spread, "The variance, which is real.", .variant = VARIANCE),
    ROW("std", SPREAD, lower_spread, "The standard deviation, which is real.",
        .variant = DEVIATION),
    ROW("vdot", "x, y, axis=None, keepdims=False", lower_vdot, "The sum of conj(x) * y."),
    ROW("nansum", TOTAL, lower_total, "sum, skipping NaN.", .variant = REDUCE_SUM | SKIPS_NAN),
    ROW("nanprod", TOTAL, lower_total, "prod, skipping NaN.", .variant = REDUCE_PROD | SKIPS_NAN),
    ROW("nanmean", TYPED ", where=True", lower_total, "mean, skipping NaN.",
        .variant = MEAN | SKIPS_NAN),
    ROW("nanmin", EXTREME, lower_extreme, "min, skipping NaN.", .variant = REDUCE_MIN | SKIPS_NAN),
    ROW("nanmax", EXTREME, lower_extreme, "max, skipping NaN.", .variant = REDUCE_MAX | SKIPS_NAN),
    ROW("nanargmin", PLAIN, lower_position, "argmin, skipping NaN.",
        .variant = REDUCE_ARGMIN | SKIPS_NAN),
    ROW("nanargmax", PLAIN, lower_position, "argmax, skipping NaN.",
        .variant = REDUCE_ARGMAX | SKIPS_NAN),
    ROW("nanvar", SPREAD, lower_spread, "var, skipping NaN.", .variant = VARIANCE | SKIPS_NAN),
    ROW("nanstd", SPREAD, lower_spread, "std, skipping NaN.", .variant = DEVIATION | SKIPS_NAN),
    {0},
};

const struct family reduction_family = {"Reductions", ops, time_reduction};
