/* Running totals, and what is built on them. */
#include <math.h>

#include "server/compiler/stream/hints.h"
#include "server/compiler/timing/timing_rules.h"

/* A row's variant is an enum reducer, maybe with this flag. */
enum { SKIPS_NAN = 16 };

static struct array last_along(struct lowering *g, struct array x, int axis)
{
    return slice(g, x, axis, extent_of(x, axis) - 1, 1);
}

/* The running totals along the axis. In a stream they go on from the last chunk's, and floats do so
 * in double precision, so that short chunks lose no more than long ones. */
static struct array running(struct lowering *g, struct recurrence *r, enum reducer reducer,
                            struct array x, int axis)
{
    const struct call *call =
        reducer == REDUCE_SUM ? CALL(cumsum) : CALL(accumulate, .reducer = reducer);
    struct array y = along_lines(g, call, x, axis);
    if (r->carries && size_of(y) > 0) {
        static const char *const joins[] = {[REDUCE_SUM] = "add",
                                            [REDUCE_PROD] = "multiply",
                                            [REDUCE_MIN] = "minimum",
                                            [REDUCE_MAX] = "maximum"};
        bool floats = kind_of(y) >= KIND_REAL;
        struct array wide = floats ? in_double(g, y) : y, start = slice(g, wide, axis, 0, 1);
        if (reducer == REDUCE_SUM || reducer == REDUCE_PROD)
            start.value = filled(g, kind_of(y), reducer == REDUCE_PROD, shape_of(start)).value;
        wide = apply(g, joins[reducer], recurrence_load(g, r, start), wide);
        recurrence_store(g, r, last_along(g, wide, axis));
        y = floats ? in_precision_of(g, wide, y) : wide;
    }
    recurrence_end(g, r, &y, axis);
    return y;
}

static struct array running_total(struct lowering *g, enum reducer reducer, struct array x,
                                  int axis)
{
    struct recurrence r = recurrence_begin_total(g, x, axis);
    return running(g, &r, reducer, x, axis);
}

static struct term lower_running_total(struct lowering *g, const struct term *arg)
{
    struct term given = arg[0];
    if (rank_of(as_array(g, given)) == 0)
        given = array_term(flatten(g, as_array(g, given)));
    int axis;
    struct array x = as_array_along(g, given, arg[1], &axis);
    bool multiplies = (g->op->variant & ~SKIPS_NAN) == REDUCE_PROD;
    struct array identity = weak_int(g, multiplies);
    if (g->op->variant & SKIPS_NAN && kind_of(x) >= KIND_REAL)
        x = where(g, apply(g, "isnan", x), identity, x);
    x = as_summand(g, in_accumulator(g, x, arg[2]));
    x = running_total(g, multiplies ? REDUCE_PROD : REDUCE_SUM, x, axis);
    if (as_bool(g, arg[3]))
        x = extend(g, x, axis, -1, extent_sum(g, extent_of(x, axis), 1), identity, identity);
    return with_dtype(g, x, arg[2]);
}

static const struct timing *time_running_total(struct lowering *g, const struct term *arg,
                                               struct array y)
{
    return as_bool(g, arg[3]) ? NULL : time_cumsum(g, arg, y);
}

static struct term lower_running_extreme(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_array_along(g, arg[0], arg[1], &axis), keys = order_key(g, x);
    require_order(g, x);
    promote(g, KIND_INT, &keys, 1);
    keys = running_total(g, g->op->variant, keys, axis);
    return array_term(to_kind(g, order_key(g, keys), kind_of(x)));
}

static struct term lower_unwrap(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), period = as_array(g, arg[3]), zero = weak_int(g, 0);
    int axis = as_axis(g, arg[2], rank_of(x));
    require_order(g, x);
    struct array pair[] = {x, period};
    promote(g, KIND_INT, pair, 2);
    x = pair[0];
    bool whole = kind_of(x) == KIND_INT;
    struct array half = divide(g, period, weak_int(g, 2));
    struct array high = whole ? apply(g, "floor_divide", period, weak_int(g, 2)) : half;

    /* In a stream the first step is from the last chunk's last phase. */
    struct recurrence r = recurrence_begin_total(g, x, axis);
    struct array phases = x;
    bool resumes = r.carries && size_of(x) > 0;
    if (resumes) {
        phases = concatenate(g, ARRAYS(recurrence_load(g, &r, slice(g, x, axis, 0, 1)), x), axis);
        recurrence_store(g, &r, last_along(g, x, axis));
    }

    /* A step of exactly half a period keeps its sign. */
    struct array step = of_neighbours(g, "subtract", phases, axis);
    struct array wrapped = subtract(g, apply(g, "remainder", add(g, step, high), period), high);
    struct array tie = apply(g, "equal", wrapped, apply(g, "negative", half));
    wrapped =
        where(g, apply(g, "logical_and", tie, apply(g, "greater", step, zero)), high, wrapped);
    struct array small =
        apply(g, "less", apply(g, "abs", step), is_none(arg[1]) ? half : as_array(g, arg[1]));
    struct array jump = where(g, small, zero, subtract(g, wrapped, step));

    /* Whole turns are summed, so that rounding errors do not add up along the axis. */
    struct array turns = whole ? jump : apply(g, "round", divide(g, jump, period));
    turns = zero_extend(g, turns, axis, resumes ? 0 : -1, extent_of(x, axis));
    turns = running(g, &r, REDUCE_SUM, turns, axis);
    if (whole)
        return array_term(to_dtype(g, add(g, as_index(x), as_index(turns)), dtype_of(x)));
    struct array shift = multiply(g, in_double(g, turns), period);
    return array_term(in_precision_of(g, add(g, in_double(g, x), shift), x));
}

static struct term lower_trapezoid(struct lowering *g, const struct term *arg)
{
    struct array y = as_array(g, arg[0]), widths = as_array(g, is_none(arg[1]) ? arg[2] : arg[1]);
    int axis = as_axis(g, arg[3], rank_of(y));
    if (!is_none(arg[1]) && rank_of(widths) == 1)
        widths = along(g, of_neighbours(g, "subtract", widths, 0), axis, rank_of(y));
    else if (!is_none(arg[1]))
        widths = of_neighbours(g, "subtract", widths, as_axis(g, arg[3], rank_of(widths)));
    struct array heights = of_neighbours(g, "add", y, axis);
    struct array areas = scale(g, multiply(g, widths, heights), 0.5);
    return array_term(sum(g, areas, 1U << as_axis(g, arg[3], rank_of(areas))));
}

#define TOTAL "x|a, axis=None, dtype=None, include_initial=False"

static const struct op ops[] = {
    ROW("cumsum", TOTAL, lower_running_total, "Running sums.", .aliases = "cumulative_sum",
        .variant = REDUCE_SUM, .timing = time_running_total),
    ROW("cumprod", TOTAL, lower_running_total, "Running products.", .aliases = "cumulative_prod",
        .variant = REDUCE_PROD, .timing = time_running_total),
    ROW("nancumsum", TOTAL, lower_running_total, "cumsum, with NaN as 0.",
        .variant = REDUCE_SUM | SKIPS_NAN, .timing = time_running_total),
    ROW("nancumprod", TOTAL, lower_running_total, "cumprod, with NaN as 1.",
        .variant = REDUCE_PROD | SKIPS_NAN, .timing = time_running_total),
    ROW("cummin", "x, axis=None", lower_running_extreme, "Running minima, as minimum.accumulate.",
        .variant = REDUCE_MIN, .timing = time_cumsum),
    ROW("cummax", "x, axis=None", lower_running_extreme, "Running maxima, as maximum.accumulate.",
        .variant = REDUCE_MAX, .timing = time_cumsum),
    ROW("unwrap", "p, discont=None, axis=-1, period=6.283185307179586", lower_unwrap,
        "Phases with whole periods added, so that no step exceeds half a period.",
        .timing = time_cumsum),
    ROW("trapezoid", "y, x=None, dx=1.0, axis=-1", lower_trapezoid,
        "The integral by the trapezoidal rule.", .floating = true),
    {0},
};

const struct family cumulative_family = {"Running totals", ops, NULL};
