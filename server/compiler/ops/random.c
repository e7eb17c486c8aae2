/* Random values. Each is a function of a seed and its own index (kernels/math/random.h). */
#include <float.h>

#include "server/compiler/graph/op.h"

enum { FIRST, SECOND, SIZE, SEED, DTYPE };
enum { NORMAL, UNIFORM };

/* A seed that differs at every run and step, and between the calls of one graph. */
static struct array fresh_seed(struct lowering *g)
{
    struct value draft = {.primitive = PRIM_SCALAR, .type = SCALAR_INT, .scalar = RUN_SEED};
    return add(g, weak(build_value(g, draft)), weak_int(g, g->node));
}

/* A seed is 64 bits, with or without a sign. */
static struct array given_seed(struct lowering *g, struct term seed)
{
    if (seed.is != TERM_WIDE_INT)
        return as_integers(g, seed);
    if (seed.wide.exact <= 0 || seed.wide.exact > UINT64_MAX)
        refuse(g, "seed must fit 64 bits");
    return weak_int(g, (int64_t)(uint64_t)seed.wide.exact);
}

static struct array draw(struct lowering *g, const struct term *arg, const struct shape *shape)
{
    static const char *const functions[][2] = {
        [NORMAL] = {"random_normal", "random_complex_normal"},
        [UNIFORM] = {"random_uniform", "random_complex_uniform"}};
    enum scalar type = is_none(arg[DTYPE]) ? SCALAR_DOUBLE : dtype_scalar(as_dtype(g, arg[DTYPE]));
    if (scalar_kind(type) < KIND_REAL)
        refuse_type(g, arg[DTYPE], "a floating or complex dtype");
    struct array seed = is_none(arg[SEED]) ? fresh_seed(g) : given_seed(g, arg[SEED]);
    struct value *operands[] = {broadcast(g, seed, shape).value,
                                reshape(g, iota(g, shape_count(shape)), shape).value};
    const struct pointwise *row =
        pointwise_find(functions[g->op->variant][scalar_kind(type) == KIND_COMPLEX]);
    return weak(build_pointwise(g, &row->forms[!scalar_is_single(type)], operands));
}

/* The numbers that one part of a floating dtype can hold. */
struct float_format {
    int digits; /* binary ones, with the leading 1 */
    double least_normal, largest;
};

static struct float_format format_of(enum dtype dtype)
{
    if (dtype == DTYPE_FLOAT16 || dtype == DTYPE_COMPLEX32)
        return (struct float_format){11, 0x1p-14, 0x1.ffcp15};
    if (dtype == DTYPE_BCOMPLEX32)
        return (struct float_format){8, FLT_MIN, 0x1.fep127};
    return scalar_is_single(dtype_scalar(dtype))
               ? (struct float_format){FLT_MANT_DIG, FLT_MIN, FLT_MAX}
               : (struct float_format){DBL_MANT_DIG, DBL_MIN, DBL_MAX};
}

/* Rounds the double x to a number of the format, upwards or downwards. */
static struct array on_grid(struct lowering *g, struct array x, struct float_format format,
                            bool below)
{
    /* The numbers just below a power of two are twice as dense as those above it. */
    struct array near = apply(g, "maximum", scale(g, x, 1 - 0x1p-53), apply(g, "negative", x));
    near = apply(g, "maximum", near, weak_real(g, format.least_normal));
    struct array shift = subtract(g, weak_int(g, format.digits - 1), apply(g, "exponent", near));
    struct array steps = apply(g, "ceil", apply(g, "ldexp", x, shift));
    return apply(g, "ldexp", subtract(g, steps, weak_int(g, below)), apply(g, "negative", shift));
}

/* Clamps values so that they stay in [low, high) after rounding to the dtype. The bounds are
 * doubles. A range may run downwards, and an empty one gives `low`. */
static struct array keep_inside(struct lowering *g, struct array values, struct array low,
                                struct array high, enum dtype dtype)
{
    struct float_format format = format_of(dtype);
    struct array sign = apply(g, "sign", subtract(g, high, low));
    struct array first = on_grid(g, multiply(g, low, sign), format, false);
    struct array last = on_grid(g, multiply(g, high, sign), format, true);
    struct array peak = apply(g, "maximum", apply(g, "abs", first), apply(g, "abs", last));
    struct array unfit = apply(g, "logical_or", apply(g, "greater", first, last),
                               apply(g, "greater", peak, weak_real(g, format.largest)));
    unfit = apply(g, "logical_and", unfit, to_kind(g, sign, KIND_BOOL));

    first = where(g, sign, multiply(g, first, sign), low);
    last = where(g, sign, multiply(g, last, sign), low);
    struct array least = in_precision_of(g, apply(g, "minimum", first, last), values);
    struct array most = in_precision_of(g, apply(g, "maximum", first, last), values);
    if (kind_of(values) == KIND_COMPLEX)
        values = apply(g, "complex", apply(g, "clip", apply(g, "real", values), least, most),
                       apply(g, "clip", apply(g, "imag", values), least, most));
    else
        values = apply(g, "clip", values, least, most);

    const char *fault = arena_format(g->arena, "too wide or too narrow for %s", dtypes[dtype].name);
    if (!value_is_known(unfit.value))
        add_check(g, values.value, count_true(g, unfit), true,
                  arena_format(g->arena, "ranges from low to high are %s", fault));
    else if (known_true(g, unfit))
        refuse(g, "the range from low to high is %s", fault);
    return values;
}

/* Moves each part of values in [0, 1) to [low, high). */
static struct array spread_uniform(struct lowering *g, struct array values, struct array low,
                                   struct array high, struct term dtype)
{
    require_order(g, low);
    require_order(g, high);
    if (is_none(dtype))
        values = in_precision_of(g, values, add(g, low, high));
    low = in_double(g, low);
    high = in_double(g, high);
    /* In halves, since high - low may overflow. */
    struct array start = scale(g, low, 0.5), span = subtract(g, scale(g, high, 0.5), start);
    start = in_precision_of(g, start, values);
    if (kind_of(values) == KIND_COMPLEX)
        start = apply(g, "complex", start, start);
    values = scale(g, add(g, multiply(g, values, in_precision_of(g, span, values)), start), 2);
    return keep_inside(g, values, low, high,
                       is_none(dtype) ? scalar_dtype(values.value->type) : as_dtype(g, dtype));
}

static struct term lower_random(struct lowering *g, const struct term *arg)
{
    bool size_alone = is_none(arg[SECOND]) && is_none(arg[SIZE]) && !is_none(arg[FIRST]);
    bool shifted = !size_alone && !is_none(arg[FIRST]);
    struct array first = shifted ? as_array(g, arg[FIRST]) : weak_int(g, 0);
    struct array second = is_none(arg[SECOND]) ? weak_int(g, 1) : as_array(g, arg[SECOND]);

    struct term size = size_alone ? arg[FIRST] : arg[SIZE];
    size.name = "size";
    struct shape shape =
        is_none(size) ? broadcast_shapes(g, shape_of(first), shape_of(second)) : as_shape(g, size);
    struct array values = draw(g, arg, &shape);
    bool moved = shifted || !is_none(arg[SECOND]);
    bool rounded = !is_none(arg[DTYPE]) && as_dtype(g, arg[DTYPE]) != values.value->dtype;
    if (g->op->variant == UNIFORM && (moved || rounded))
        values = spread_uniform(g, values, first, second, arg[DTYPE]);
    else if (moved)
        values = add(g, multiply(g, values, second), first);
    return with_dtype(g, broadcast(g, values, &shape), arg[DTYPE]);
}

static const struct op ops[] = {
    ROW("normal", "loc=None, scale=None, size=None, seed=None, dtype=None", lower_random,
        "Gaussian noise, by default of mean 0 and total variance 1. A lone argument is the size.",
        .variant = NORMAL, .namespaces = "random", .floating = true),
    ROW("uniform", "low=None, high=None, size=None, seed=None, dtype=None", lower_random,
        "Uniform noise, by default in [0, 1), in each part. A lone argument is the size.",
        .variant = UNIFORM, .namespaces = "random", .floating = true),
    {0},
};

const struct family random_family = {"Random values", ops, NULL};
