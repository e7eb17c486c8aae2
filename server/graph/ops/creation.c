/* Constructors. Without `dtype` their results are weak. */
#include <math.h>

#include "server/graph/ops/timing_rules.h"
#include "server/graph/ops/window.h"

static struct object lower_array(struct lowering *g, const struct object *arg)
{
    return with_dtype(g, as_array(g, arg[0]), arg[1]);
}

static struct object lower_filled(struct lowering *g, const struct object *arg)
{
    struct shape shape = as_shape(g, arg[0]);
    return with_dtype(g, filled(g, KIND_REAL, g->op->variant, &shape), arg[1]);
}

static struct object lower_full(struct lowering *g, const struct object *arg)
{
    struct shape shape = as_shape(g, arg[0]);
    return with_dtype(g, broadcast(g, as_array(g, arg[1]), &shape), arg[2]);
}

static struct object lower_filled_like(struct lowering *g, const struct object *arg)
{
    struct array x = as_array(g, arg[0]);
    struct value *value = filled(g, KIND_REAL, g->op->variant, shape_of(x)).value;
    return with_dtype(g, derive(emit_convert(g, value, x.value->type), &x, 1), arg[1]);
}

static struct array ramp(struct lowering *g, struct array start, struct array step, int64_t count)
{
    struct array line = iota(g, count);
    struct object known_step = array_object(step), known_start = array_object(start);
    if (!resolve_number(&known_step) || known_step.type != SCALAR_INT || known_step.number.i != 1)
        line = multiply(g, line, step);
    if (!resolve_number(&known_start) || known_start.type != SCALAR_INT || known_start.number.i)
        line = add(g, line, start);
    return line;
}

static int64_t range_length(struct lowering *g, struct object start, struct object stop,
                            struct object step)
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

static struct object lower_arange(struct lowering *g, const struct object *arg)
{
    struct object start = is_none(arg[1]) ? int_object(0) : arg[0];
    struct object stop = is_none(arg[1]) ? arg[0] : arg[1];
    int64_t count = range_length(g, start, stop, arg[2]);
    struct array line = ramp(g, as_array(g, start), as_array(g, arg[2]), count);
    promote(g, kind_of(as_array(g, stop)), &line, 1);
    return with_dtype(g, line, arg[3]);
}

static struct object lower_linspace(struct lowering *g, const struct object *arg)
{
    struct array start = as_array(g, arg[0]), stop = as_array(g, arg[1]);
    int64_t count = as_size(g, arg[2], 0);
    int64_t steps = count > 1 ? count - as_bool(g, arg[3]) : 1;
    struct array step = divide(g, subtract(g, stop, start), weak_int(g, steps));
    struct array places = along(g, iota(g, count), 0, rank_of(step) + 1);
    struct array line = add(g, multiply(g, places, step), start);
    if (steps < count)
        line = where(g, apply(g, "equal", places, weak_int(g, steps)), stop, line);
    if (!is_none(arg[4]) && dtypes[as_dtype(g, arg[4])].kind == 'i')
        line = apply(g, "floor", line);
    return with_dtype(g, line, arg[4]);
}

static struct object lower_eye(struct lowering *g, const struct object *arg)
{
    int64_t rows = as_size(g, arg[0], 0), columns = is_none(arg[1]) ? rows : as_size(g, arg[1], 0);
    return with_dtype(g, identity_matrix(g, rows, columns, as_int(g, arg[2])), arg[3]);
}

static struct object lower_cosine_window(struct lowering *g, const struct object *arg)
{
    struct object name = {.is = OBJECT_TEXT, .text = g->op->name};
    return with_dtype(g, named_window(g, name, as_size(g, arg[0], 0), false), arg[1]);
}

static struct object lower_kaiser(struct lowering *g, const struct object *arg)
{
    struct array window = kaiser_window(g, as_array(g, arg[1]), as_size(g, arg[0], 0), false);
    return with_dtype(g, window, arg[2]);
}

/* ---- Random values ---- */

enum { FIRST, SECOND, SIZE, SEED, DTYPE };
enum { NORMAL, UNIFORM };

/* A seed that differs at every run and step, and between the calls of one graph. */
static struct array fresh_seed(struct lowering *g)
{
    struct value draft = {.primitive = PRIM_SCALAR, .type = SCALAR_INT, .scalar = RUN_SEED};
    return add(g, weak(emit(g, draft)), weak_int(g, g->node));
}

static struct array draw(struct lowering *g, const struct object *arg, const struct shape *shape)
{
    static const char *const functions[][2] = {
        [NORMAL] = {"random_normal", "random_complex_normal"},
        [UNIFORM] = {"random_uniform", "random_complex_uniform"}};
    enum scalar type = is_none(arg[DTYPE]) ? SCALAR_DOUBLE : dtype_scalar(as_dtype(g, arg[DTYPE]));
    if (scalar_kind(type) < KIND_REAL)
        refuse_argument(g, arg[DTYPE], "a floating or complex dtype");
    struct array seed = is_none(arg[SEED]) ? fresh_seed(g) : as_integers(g, arg[SEED]);
    struct value *operands[] = {broadcast(g, seed, shape).value,
                                reshape(g, iota(g, shape_count(shape)), shape).value};
    const struct pointwise *row =
        pointwise_find(functions[g->op->variant][scalar_kind(type) == KIND_COMPLEX]);
    return weak(emit_pointwise(g, &row->forms[!scalar_is_single(type)], operands));
}

static struct object lower_random(struct lowering *g, const struct object *arg)
{
    bool size_alone = is_none(arg[SECOND]) && is_none(arg[SIZE]) && !is_none(arg[FIRST]);
    bool shifted = !size_alone && !is_none(arg[FIRST]);
    struct array shift = shifted ? as_array(g, arg[FIRST]) : weak_int(g, 0);
    struct array spread = is_none(arg[SECOND]) ? weak_int(g, 1) : as_array(g, arg[SECOND]);
    if (g->op->variant == UNIFORM)
        spread = subtract(g, spread, shift);

    struct object size = size_alone ? arg[FIRST] : arg[SIZE];
    size.name = "size";
    struct shape shape =
        is_none(size) ? broadcast_shapes(g, shape_of(shift), shape_of(spread)) : as_shape(g, size);
    struct array values = draw(g, arg, &shape);
    if (g->op->variant == UNIFORM && kind_of(values) == KIND_COMPLEX && shifted)
        shift = apply(g, "complex", shift, shift);
    if (shifted || !is_none(arg[SECOND]))
        values = add(g, multiply(g, values, spread), shift);
    return with_dtype(g, broadcast(g, values, &shape), arg[DTYPE]);
}

static const struct op ops[] = {
    ROW("array", "x, dtype=None", lower_array, "An array of the numbers or arrays in nested lists.",
        .aliases = "asarray", .timing = time_array),
    ROW("zeros", "shape, dtype=None", lower_filled, "An array of zeros.", .variant = 0),
    ROW("ones", "shape, dtype=None", lower_filled, "An array of ones.", .variant = 1),
    ROW("full", "shape, fill_value, dtype=None", lower_full, "An array of one value."),
    ROW("zeros_like", "x, dtype=None", lower_filled_like, "Zeros in x's shape and dtype.",
        .variant = 0),
    ROW("ones_like", "x, dtype=None", lower_filled_like, "Ones in x's shape and dtype.",
        .variant = 1),
    ROW("arange", "start, stop=None, step=1, dtype=None", lower_arange,
        "From start up to stop, in steps. A lone argument is the stop."),
    ROW("linspace", "start, stop, num=50, endpoint=True, dtype=None", lower_linspace,
        "Evenly spaced values."),
    ROW("eye", "N, M=None, k=0, dtype=None", lower_eye,
        "An N by M matrix, with ones on its k-th diagonal."),
    ROW("hanning", "M, dtype=None", lower_cosine_window, "The symmetric Hann window."),
    ROW("hamming", "M, dtype=None", lower_cosine_window, "The symmetric Hamming window."),
    ROW("blackman", "M, dtype=None", lower_cosine_window, "The symmetric Blackman window."),
    ROW("kaiser", "M, beta, dtype=None", lower_kaiser, "The symmetric Kaiser window."),
    ROW("normal", "loc=None, scale=None, size=None, seed=None, dtype=None", lower_random,
        "Gaussian noise, by default of mean 0 and total variance 1. A lone argument is the size.",
        .variant = NORMAL),
    ROW("uniform", "low=None, high=None, size=None, seed=None, dtype=None", lower_random,
        "Uniform noise, by default in [0, 1), in each part. A lone argument is the size.",
        .variant = UNIFORM),
    {0},
};

const struct family creation_family = {"Making arrays", ops, NULL};
