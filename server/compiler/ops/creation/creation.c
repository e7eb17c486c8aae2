/* Constructors. Without `dtype` their results are generated (arrays/array.h). */
#include <math.h>

#include "server/compiler/ops/creation/window.h"
#include "server/compiler/stream/hints.h"
#include "server/compiler/timing/timing_rules.h"

/* Refuses listed integers that the dtype cannot hold. The list's depth has been checked. */
static void require_items_fit(struct lowering *g, struct term x, enum dtype dtype)
{
    if (weak_type(x) == SCALAR_INT)
        require_fit(g, as_array(g, x), dtype);
    for (int i = 0; is_sequence(x) && i < x.count; i++)
        require_items_fit(g, x.items[i], dtype);
}

static struct term lower_array(struct lowering *g, const struct term *arg)
{
    check_layout(g, arg[2]);
    int64_t rank = as_int(g, arg[3]);
    if (rank > MAX_RANK)
        arena_fail(g->arena, STATUS_LIMIT, "this needs more than %d axes", MAX_RANK);
    struct array x = as_array(g, arg[0]);
    if (!is_none(arg[1]))
        require_items_fit(g, arg[0], as_dtype(g, arg[1]));
    return with_dtype(g, at_least_rank(g, x, rank < 0 ? 0 : (int)rank), arg[1]);
}

static struct term lower_copy(struct lowering *g, const struct term *arg)
{
    check_layout(g, arg[1]);
    return arg[0].is == TERM_ARRAY ? arg[0] : array_term(as_array(g, arg[0]));
}

static struct term lower_contiguous(struct lowering *g, const struct term *arg)
{
    return lower_array(g, (struct term[]){arg[0], arg[1], {0}, int_term(1)});
}

static struct term lower_filled(struct lowering *g, const struct term *arg)
{
    struct shape shape = as_shape(g, arg[0]);
    check_layout(g, arg[2]);
    return with_dtype(g, filled(g, KIND_REAL, g->op->variant, &shape), arg[1]);
}

static struct term lower_full(struct lowering *g, const struct term *arg)
{
    struct shape shape = as_shape(g, arg[0]);
    check_layout(g, arg[3]);
    return with_dtype(g, broadcast(g, as_array(g, arg[1]), &shape), arg[2]);
}

static struct term lower_full_like(struct lowering *g, const struct term *arg)
{
    enum { X, FILL_VALUE, DTYPE, ORDER, SUBOK, NEW_SHAPE };
    check_layout(g, arg[ORDER]);
    struct array x = as_array(g, arg[X]), fill = as_array(g, arg[FILL_VALUE]);
    struct shape shape = is_none(arg[NEW_SHAPE]) ? *shape_of(x) : as_shape(g, arg[NEW_SHAPE]);
    fill = broadcast(g, is_none(arg[DTYPE]) ? in_dtype_of(g, fill, x) : fill, &shape);
    return with_dtype(g, fill, arg[DTYPE]);
}

static struct term lower_filled_like(struct lowering *g, const struct term *arg)
{
    return lower_full_like(
        g, (struct term[]){arg[0], int_term(g->op->variant), arg[1], arg[2], arg[3], arg[4]});
}

static struct array ramp(struct lowering *g, struct array start, struct array step,
                         struct array line)
{
    struct term known_step = array_term(step), known_start = array_term(start);
    if (!resolve_number(g, &known_step) || known_step.type != SCALAR_INT ||
        known_step.number.i != 1)
        line = multiply(g, line, step);
    if (!resolve_number(g, &known_start) || known_start.type != SCALAR_INT || known_start.number.i)
        line = add(g, line, start);
    return line;
}

static int64_t range_length(struct lowering *g, struct term start, struct term stop,
                            struct term step)
{
    if (as_real(g, step) == 0)
        refuse(g, "step must not be zero");
    double length = ceil((as_real(g, stop) - as_real(g, start)) / as_real(g, step));
    if (kind_of(as_array(g, start)) < KIND_REAL && kind_of(as_array(g, stop)) < KIND_REAL &&
        kind_of(as_array(g, step)) < KIND_REAL) {
        __int128 span = (__int128)as_int(g, stop) - as_int(g, start), by = as_int(g, step);
        __int128 exact = (span + by - (by > 0 ? 1 : -1)) / by;
        if (exact <= MAX_ELEMENTS)
            return exact < 0 ? 0 : (int64_t)exact;
    }
    if (!(length < (double)MAX_ELEMENTS))
        arena_fail(g->arena, STATUS_LIMIT, "the range is too large: %g elements", length);
    return length < 0 ? 0 : (int64_t)length;
}

static struct term lower_arange(struct lowering *g, const struct term *arg)
{
    struct term start = is_none(arg[0]) || is_none(arg[1]) ? int_term(0) : arg[0];
    struct term stop = is_none(arg[1]) ? arg[0] : arg[1];
    struct term step = is_none(arg[2]) ? int_term(1) : arg[2];
    struct array steps = range_indices(g, range_length(g, start, stop, step), stop, step);
    struct array first = as_array(g, start), by = as_array(g, step);
    if (!is_none(arg[3]) && dtype_scalar(as_dtype(g, arg[3])) == SCALAR_INT) {
        /* NumPy converts the first two values, and goes on by their difference. */
        by = subtract(g, to_kind(g, add(g, first, by), KIND_INT), to_kind(g, first, KIND_INT));
        return with_dtype(g, ramp(g, to_kind(g, first, KIND_INT), by, steps), arg[3]);
    }
    struct array line = ramp(g, first, by, steps);
    promote(g, kind_of(as_array(g, stop)), &line, 1);
    return with_dtype(g, line, arg[3]);
}

/* A power of two to divide the ends of a line by, so that neither their difference overflows nor
 * the step underflows. It is 1 for ordinary ends. */
static struct array line_unit(struct lowering *g, struct array start, struct array stop)
{
    struct array peak =
        apply(g, "maximum", apply(g, "finite_peak", start), apply(g, "finite_peak", stop));
    struct array unit = where(g, apply(g, "less", peak, weak_real(g, 0x1p-800)),
                              weak_real(g, 0x1p-200), weak_real(g, 1));
    return where(g, apply(g, "greater", peak, weak_real(g, 0x1p1022)), weak_real(g, 4), unit);
}

/* Evenly spaced values in double precision, along a new first axis. */
struct spaced {
    struct array values, step;
    struct array indices; /* along that axis */
    int64_t steps;        /* from start to stop */
};

static struct spaced space_evenly(struct lowering *g, struct array start, struct array stop,
                                  struct term num, struct term endpoint)
{
    start = in_double(g, start);
    stop = in_double(g, stop);
    int64_t count = as_size(g, num, 0), intervals = count - as_bool(g, endpoint);
    int64_t steps = intervals > 0 ? intervals : 1;
    struct array unit = line_unit(g, start, stop), first = divide(g, start, unit);
    struct array step = divide(g, subtract(g, divide(g, stop, unit), first), weak_int(g, steps));
    struct array indices = along(g, iota(g, count), 0, rank_of(step) + 1);
    struct array line = add(g, multiply(g, indices, step), first);
    if (!known_false(g, apply(g, "not_equal", unit, weak_real(g, 1))))
        line = where(g, indices, multiply(g, line, unit), start);
    if (steps < count)
        line = where(g, apply(g, "equal", indices, weak_int(g, steps)), stop, line);
    step = intervals > 0 ? multiply(g, step, unit) : weak_real(g, NAN);
    return (struct spaced){line, step, indices, steps};
}

/* Rounds such values to the dtype, or else to the precision of `model`, and moves their axis. */
static struct term finish_spaced(struct lowering *g, struct array values, struct array model,
                                 struct term dtype, struct term axis)
{
    values = move_axis(g, values, 0, as_axis(g, axis, rank_of(values)));
    return with_dtype(g, is_none(dtype) ? in_precision_of(g, values, model) : values, dtype);
}

static struct term lower_linspace(struct lowering *g, const struct term *arg)
{
    enum { START, STOP, NUM, ENDPOINT, RETSTEP, DTYPE, AXIS };
    struct array start = as_array(g, arg[START]), stop = as_array(g, arg[STOP]);
    struct array model = add(g, start, stop);
    struct spaced line = space_evenly(g, start, stop, arg[NUM], arg[ENDPOINT]);
    if (!is_none(arg[DTYPE]) && dtype_scalar(as_dtype(g, arg[DTYPE])) == SCALAR_INT)
        line.values = apply(g, "floor", line.values);
    struct term values = finish_spaced(g, line.values, model, arg[DTYPE], arg[AXIS]);
    if (!as_bool(g, arg[RETSTEP]))
        return values;
    return tuple_term(g, (struct term[]){values, array_term(in_precision_of(g, line.step, model))},
                      2);
}

static struct term lower_logspace(struct lowering *g, const struct term *arg)
{
    enum { START, STOP, NUM, ENDPOINT, BASE, DTYPE, AXIS };
    struct array start = as_array(g, arg[START]), stop = as_array(g, arg[STOP]);
    struct array base = as_array(g, arg[BASE]), model = add(g, add(g, start, stop), base);
    struct spaced line =
        space_evenly(g, at_least_rank(g, start, rank_of(base)), stop, arg[NUM], arg[ENDPOINT]);
    struct array values = apply(g, "power", in_double(g, base), line.values);
    return finish_spaced(g, values, model, arg[DTYPE], arg[AXIS]);
}

static struct term lower_geomspace(struct lowering *g, const struct term *arg)
{
    enum { START, STOP, NUM, ENDPOINT, DTYPE, AXIS };
    /* NumPy works in double precision, and in complex numbers if the result is to be complex. */
    bool is_complex =
        kind_of(add(g, as_array(g, arg[START]), as_array(g, arg[STOP]))) == KIND_COMPLEX ||
        (!is_none(arg[DTYPE]) && dtypes[as_dtype(g, arg[DTYPE])].kind == 'c');
    struct array model = filled(g, is_complex ? KIND_COMPLEX : KIND_REAL, 0, NO_AXES);
    struct array start = in_dtype_of(g, as_array(g, arg[START]), model);
    struct array stop = in_dtype_of(g, as_array(g, arg[STOP]), model);
    struct array sign = apply(g, "sign", start);
    struct spaced line =
        space_evenly(g, apply(g, "log10", divide(g, start, sign)),
                     apply(g, "log10", divide(g, stop, sign)), arg[NUM], arg[ENDPOINT]);
    struct array values = multiply(g, apply(g, "power", weak_real(g, 10), line.values), sign);
    values = where(g, apply(g, "equal", line.indices, weak_int(g, line.steps)), stop, values);
    values = where(g, line.indices, values, start);

    struct array zero =
        apply(g, "logical_not",
              apply(g, "logical_and", to_kind(g, start, KIND_BOOL), to_kind(g, stop, KIND_BOOL)));
    if (known_true(g, zero))
        refuse(g, "a geometric sequence cannot include zero");
    add_check(g, values.value, count_true(g, zero), true, "geometric sequences include zero");
    return finish_spaced(g, values, model, arg[DTYPE], arg[AXIS]);
}

static struct term lower_eye(struct lowering *g, const struct term *arg)
{
    int64_t rows = as_size(g, arg[0], 0), columns = is_none(arg[1]) ? rows : as_size(g, arg[1], 0);
    check_layout(g, arg[4]);
    return with_dtype(g, identity_matrix(g, rows, columns, as_int(g, arg[2])), arg[3]);
}

static struct term lower_window(struct lowering *g, const struct term *arg)
{
    struct term name = {.is = TERM_TEXT, .text = g->op->name};
    return with_dtype(g, named_window(g, name, as_size(g, arg[0], 0), false), arg[1]);
}

static struct term lower_kaiser(struct lowering *g, const struct term *arg)
{
    struct array window = kaiser_window(g, as_array(g, arg[1]), as_size(g, arg[0], 0));
    return with_dtype(g, window, arg[2]);
}

#define LIKE "dtype=None, order='K', subok=True, shape=None"

static const struct op ops[] = {
    ROW("array", "x|object|a|obj, dtype=None, order=None, ndmin=0", lower_array,
        "An array of the numbers or arrays in nested lists.", .aliases = "asarray asanyarray",
        .timing = time_array),
    ROW("copy", "a, order='K'", lower_copy, "An array with the same values.",
        .timing = time_as_lowered),
    ROW("ascontiguousarray", "a, dtype=None", lower_contiguous, "array(a), with at least one axis.",
        .aliases = "asfortranarray", .timing = time_array),
    ROW("zeros", "shape, dtype=None, order='C'", lower_filled, "An array of zeros.", .variant = 0,
        .aliases = "empty"),
    ROW("ones", "shape, dtype=None, order='C'", lower_filled, "An array of ones.", .variant = 1),
    ROW("full", "shape, fill_value, dtype=None, order='C'", lower_full, "An array of one value."),
    ROW("zeros_like", "x|a|prototype, " LIKE, lower_filled_like, "Zeros in x's shape and dtype.",
        .variant = 0, .aliases = "empty_like"),
    ROW("ones_like", "x|a, " LIKE, lower_filled_like, "Ones in x's shape and dtype.", .variant = 1),
    ROW("full_like", "x|a, fill_value, " LIKE, lower_full_like,
        "One value in x's shape and dtype."),
    ROW("arange", "start=None, stop=None, step=1, dtype=None", lower_arange,
        "From start up to stop, in steps. A lone argument is the stop."),
    ROW("linspace", "start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0",
        lower_linspace, "Evenly spaced values, and with retstep their spacing too.",
        .floating = true),
    ROW("logspace", "start, stop, num=50, endpoint=True, base=10.0, dtype=None, axis=0",
        lower_logspace, "base to the power of evenly spaced values.", .floating = true),
    ROW("geomspace", "start, stop, num=50, endpoint=True, dtype=None, axis=0", lower_geomspace,
        "Values from start to stop with a constant ratio.", .floating = true),
    ROW("eye", "N|n_rows, M|n_cols=None, k=0, dtype=None, order='C'", lower_eye,
        "An N by M matrix, with ones on its k-th diagonal."),
    ROW("bartlett", "M, dtype=None", lower_window,
        "The symmetric triangular window, with zeros at its ends."),
    ROW("hanning", "M, dtype=None", lower_window, "The symmetric Hann window."),
    ROW("hamming", "M, dtype=None", lower_window, "The symmetric Hamming window."),
    ROW("blackman", "M, dtype=None", lower_window, "The symmetric Blackman window."),
    ROW("kaiser", "M, beta, dtype=None", lower_kaiser, "The symmetric Kaiser window."),
    {0},
};

const struct family creation_family = {"Making arrays", ops, NULL};
