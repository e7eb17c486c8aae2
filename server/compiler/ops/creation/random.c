/* Random values. Each is a function of a seed and its own index (kernels/math/random.h). */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "server/compiler/arrays/order.h"
#include "server/compiler/graph/op.h"

enum { FIRST, SECOND, SIZE, SEED, DTYPE };
/* A row's variant. It also numbers the op's stream, so a new one goes at the end. */
enum {
    NORMAL,
    UNIFORM,
    STANDARD_NORMAL,
    RANDOM,
    EXPONENTIAL,
    RAYLEIGH,
    POISSON,
    INTEGERS,
    PERMUTATION,
    CHOICE
};

static bool is_uniform(const struct lowering *g)
{
    return g->op->variant == UNIFORM || g->op->variant == RANDOM;
}

/* A seed that differs at every run and step, and between the calls of one graph. */
static struct array fresh_seed(struct lowering *g)
{
    struct value draft = {.primitive = PRIM_SCALAR, .type = SCALAR_INT, .scalar = RUN_SEED};
    struct array seed = add(g, weak(build_value(g, draft)), weak_int(g, g->node));
    return g->step_key ? add(g, seed, weak(g->step_key)) : seed;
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

/* Each op has a stream of its own, so that its values are independent of another op's with the same
 * seed. The odd factor spreads the streams over all 64 bits. */
static struct array stream_key(struct lowering *g, struct term seed, const struct shape *shape)
{
    struct array key = is_none(seed) ? fresh_seed(g) : as_index(given_seed(g, seed));
    uint64_t stream = (uint64_t)g->op->variant * UINT64_C(0x9E3779B97F4A7C15);
    if (stream)
        key = apply(g, "bitwise_xor", key, weak_int(g, (int64_t)stream));
    return broadcast(g, key, shape);
}

static struct array counters(struct lowering *g, const struct shape *shape)
{
    return reshape(g, iota(g, shape_count(shape)), shape);
}

static struct array draw(struct lowering *g, const struct term *arg, const struct shape *shape)
{
    static const char *const functions[][2] = {
        [NORMAL] = {"random_normal", "random_complex_normal"},
        [UNIFORM] = {"random_uniform", "random_complex_uniform"}};
    enum scalar type = is_none(arg[DTYPE]) ? SCALAR_DOUBLE : dtype_scalar(as_dtype(g, arg[DTYPE]));
    if (scalar_kind(type) < KIND_REAL)
        refuse_type(g, arg[DTYPE], "a floating or complex dtype");
    struct value *operands[] = {stream_key(g, arg[SEED], shape).value, counters(g, shape).value};
    const struct pointwise *row = pointwise_find(
        functions[is_uniform(g) ? UNIFORM : NORMAL][scalar_kind(type) == KIND_COMPLEX]);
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

/* The least number of the format that is at least the double x, or with `below` the one before. */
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

static void require_scale(struct lowering *g, struct array scales, struct array values)
{
    require_none(g, apply(g, "less", scales, weak_int(g, 0)), values, "scales are negative");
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
    if (is_uniform(g) && (moved || rounded))
        values = spread_uniform(g, values, first, second, arg[DTYPE]);
    else if (moved)
        values = add(g, multiply(g, values, second), first);
    if (!is_uniform(g) && !is_none(arg[SECOND]) && kind_of(second) != KIND_COMPLEX)
        require_scale(g, second, values);
    return with_dtype(g, broadcast(g, values, &shape), arg[DTYPE]);
}

/* ---- Other floating distributions ---- */

static struct term lower_standard(struct lowering *g, const struct term *arg)
{
    struct term none = {.is = TERM_NONE};
    return lower_random(g, (struct term[]){none, none, arg[0], arg[2], arg[1]});
}

/* `size`, which the parameters must broadcast to, or else their own shape. */
static struct shape sample_shape(struct lowering *g, struct term size, struct array parameters)
{
    struct shape shape = is_none(size) ? *shape_of(parameters) : as_shape(g, size);
    return *shape_of(broadcast(g, parameters, &shape));
}

/* Doubles in [0, 1). */
static struct array unit_values(struct lowering *g, struct term seed, const struct shape *shape)
{
    return apply(g, "random_uniform", stream_key(g, seed, shape), counters(g, shape));
}

static struct array unit_exponentials(struct lowering *g, struct term seed,
                                      const struct shape *shape)
{
    struct array rest = subtract(g, weak_real(g, 1), unit_values(g, seed, shape));
    return apply(g, "abs", apply(g, "log", rest));
}

static struct term lower_scaled(struct lowering *g, const struct term *arg)
{
    struct array factor = in_double(g, as_array(g, arg[0]));
    struct shape shape = sample_shape(g, arg[1], factor);
    struct array values = unit_exponentials(g, arg[2], &shape);
    if (g->op->variant == RAYLEIGH)
        values = apply(g, "sqrt", scale(g, values, 2));
    values = multiply(g, values, factor);
    require_scale(g, factor, values);
    return array_term(values);
}

/* ---- Integers ---- */

/* Ten standard deviations below the largest int64. */
#define MAX_POISSON_MEAN 9.223372006484771e18

static struct term lower_poisson(struct lowering *g, const struct term *arg)
{
    struct array mean = weak(in_double(g, as_array(g, arg[0])).value);
    struct shape shape = sample_shape(g, arg[1], mean);
    struct array allowed = apply(g, "clip", mean, weak_int(g, 0), weak_real(g, MAX_POISSON_MEAN));
    struct array counts =
        apply(g, "random_poisson", stream_key(g, arg[2], &shape), counters(g, &shape), mean);
    require_none(g, apply(g, "not_equal", mean, allowed), counts,
                 "means are negative, NaN or too large");
    return array_term(counts);
}

/* Weak integers from 0 to below `count`, which is read as unsigned, with 0 for 2^64. */
static struct array values_below(struct lowering *g, struct term seed, struct array count,
                                 const struct shape *shape)
{
    return apply(g, "random_below", stream_key(g, seed, shape), counters(g, shape), count);
}

/* A bound as int64 or uint64. One that fits neither is lowered by `*excluded`, which becomes 0. */
static struct array as_bound(struct lowering *g, struct term bound, int *excluded)
{
    if (bound.is != TERM_WIDE_INT) {
        struct array x = as_array(g, bound);
        require_order(g, x);
        return to_dtype(g, x, dtype_of(x) == DTYPE_UINT64 ? DTYPE_UINT64 : DTYPE_INT64);
    }
    __int128 included = bound.wide.exact - *excluded;
    if (included <= 0 || included > UINT64_MAX)
        refuse(g, "%s is out of bounds for every integer dtype", bound.name);
    *excluded = 0;
    return with_integer_dtype(weak_int(g, (int64_t)(uint64_t)included), DTYPE_UINT64);
}

static struct term lower_random_integers(struct lowering *g, const struct term *arg)
{
    enum dtype dtype = as_dtype(g, arg[3]);
    if (dtype_scalar(dtype) > SCALAR_INT)
        refuse_type(g, arg[3], "an integer dtype or bool");
    int excluded = !as_bool(g, arg[4]);
    struct array low = as_bound(g, is_none(arg[1]) ? int_term(0) : arg[0], &(int){0});
    struct array high = as_bound(g, arg[!is_none(arg[1])], &excluded);
    struct array empty = apply(g, excluded ? "less_equal" : "less", high, low);
    high = subtract(g, high, weak_int(g, excluded));

    bool flags = dtype == DTYPE_BOOL;
    struct array outside = apply(g, "less", low, weak_int(g, flags ? 0 : least_integer(dtype)));
    if (dtype != DTYPE_UINT64)
        outside =
            apply(g, "logical_or", outside,
                  apply(g, "greater", high, weak_int(g, flags ? 1 : greatest_integer(dtype))));

    struct shape shape = sample_shape(g, arg[2], empty);
    struct array count = add(g, subtract(g, as_index(high), as_index(low)), weak_int(g, 1));
    struct array values = add(g, values_below(g, arg[5], count, &shape), as_index(low));
    if (shape_count(&shape) > 0) {
        require_none(g, empty, values, "ranges from low to high are empty");
        require_none(g, outside, values,
                     arena_format(g->arena, "ranges do not fit %s", dtypes[dtype].name));
    }
    return cast(g, values, dtype, false);
}

/* ---- Shuffling and sampling ---- */

/* What to draw from: the slices of an array along an axis, or for a number n the range up to n. */
static struct array as_population(struct lowering *g, struct term x)
{
    struct array population = as_array(g, x);
    return rank_of(population) ? population : iota(g, as_size(g, x, 0));
}

static struct term lower_permutation(struct lowering *g, const struct term *arg)
{
    struct array x = as_population(g, arg[0]);
    int axis = as_axis(g, arg[1], rank_of(x));
    struct array keys = values_below(g, arg[2], weak_int(g, 0), SHAPE(extent_of(x, axis)));
    return array_term(gather(g, x, axis, argsort(g, keys, 0, false)));
}

static struct array as_probabilities(struct lowering *g, struct term given, int64_t count)
{
    struct array p = as_vector(g, given);
    require_order(g, p);
    if (size_of(p) != count)
        refuse_argument(g, given, "one probability for each choice");
    double tolerance = dtype_of(p) == DTYPE_FLOAT16      ? 0x1p-5
                       : scalar_is_single(p.value->type) ? sqrt((double)FLT_EPSILON)
                                                         : sqrt(DBL_EPSILON);
    p = weak(in_double(g, p).value);
    struct array error = apply(g, "abs", subtract(g, sum(g, p, 1), weak_int(g, 1)));
    require_none(g, apply(g, "less", p, weak_int(g, 0)), p, "probabilities are negative");
    require_none(g, apply(g, "logical_not", apply(g, "less_equal", error, weak_real(g, tolerance))),
                 p, "sets of probabilities do not sum to 1");
    return p;
}

static struct array draw_with_replacement(struct lowering *g, struct term seed, struct term p,
                                          int64_t count, const struct shape *shape)
{
    if (is_none(p))
        return values_below(g, seed, weak_int(g, count), shape);
    struct array bounds = along_lines(g, CALL(cumsum), as_probabilities(g, p, count), 0);
    bounds = divide(g, bounds, select_at(g, bounds, 0, count - 1));
    return search_sorted(g, bounds, unit_values(g, seed, shape), true);
}

/* The first to arrive, if each choice waits for an exponential time with its probability as the
 * rate (Efraimidis and Spirakis, 2006). */
static struct array draw_without_replacement(struct lowering *g, struct term seed, struct term p,
                                             int64_t count, const struct shape *shape)
{
    int64_t wanted = shape_count(shape);
    if (wanted > count)
        refuse(g, "cannot draw %" PRId64 " out of %" PRId64 " without replacement", wanted, count);
    if (is_none(p)) {
        struct array keys = values_below(g, seed, weak_int(g, 0), SHAPE(count));
        return reshape(g, top_indices(g, keys, wanted), shape);
    }
    struct array rates = as_probabilities(g, p, count);
    struct array possible = apply(g, "greater", rates, weak_int(g, 0));
    struct array keys = where(
        g, possible, divide(g, rates, unit_exponentials(g, seed, SHAPE(count))), weak_int(g, -1));
    require_none(g, apply(g, "less", sum(g, possible, 1), weak_int(g, wanted)), keys,
                 "sets of probabilities have too few that are above zero");
    return reshape(g, top_indices(g, keys, wanted), shape);
}

/* The sample is always in random order, so `shuffle` changes nothing. */
static struct term lower_choice(struct lowering *g, const struct term *arg)
{
    struct array x = as_population(g, arg[0]), indices;
    int axis = as_axis(g, arg[4], rank_of(x));
    int64_t count = extent_of(x, axis);
    struct shape shape = is_none(arg[1]) ? *NO_AXES : as_shape(g, arg[1]);
    if (shape_count(&shape) == 0)
        indices = filled(g, KIND_INT, 0, &shape);
    else if (count == 0)
        refuse(g, "there is nothing to choose from");
    else if (as_bool(g, arg[2]))
        indices = draw_with_replacement(g, arg[6], arg[3], count, &shape);
    else
        indices = draw_without_replacement(g, arg[6], arg[3], count, &shape);
    return array_term(rank_of(as_array(g, arg[0])) ? gather(g, x, axis, indices) : indices);
}

static const struct op ops[] = {
    ROW("normal", "loc=None, scale=None, size=None, seed=None, dtype=None", lower_random,
        "Gaussian noise, by default of mean 0 and total variance 1. A lone argument is the size.",
        .variant = NORMAL, .namespaces = "random", .floating = true),
    ROW("uniform", "low=None, high=None, size=None, seed=None, dtype=None", lower_random,
        "Uniform noise, by default in [0, 1), in each part. A lone argument is the size.",
        .variant = UNIFORM, .namespaces = "random", .floating = true),
    ROW("random.standard_normal", "size=None, dtype=None, seed=None", lower_standard,
        "Gaussian noise of mean 0 and total variance 1.", .variant = STANDARD_NORMAL),
    ROW("random.random", "size=None, dtype=None, seed=None", lower_standard,
        "Uniform values in [0, 1).", .variant = RANDOM),
    ROW("random.exponential", "scale=1.0, size=None, seed=None", lower_scaled,
        "Exponential values, whose mean is the scale.", .variant = EXPONENTIAL, .floating = true),
    ROW("random.rayleigh", "scale=1.0, size=None, seed=None", lower_scaled,
        "Rayleigh values, whose mode is the scale.", .variant = RAYLEIGH, .floating = true),
    ROW("random.poisson", "lam=1.0, size=None, seed=None", lower_poisson,
        "Poisson counts, whose mean is lam.", .variant = POISSON, .floating = true),
    ROW("random.integers", "low, high=None, size=None, dtype='int64', endpoint=False, seed=None",
        lower_random_integers, "Uniform integers in [low, high). A lone argument is high.",
        .variant = INTEGERS),
    ROW("random.permutation", "x, axis=0, seed=None", lower_permutation,
        "x, or the range up to a number, in random order.", .variant = PERMUTATION),
    ROW("random.choice", "a, size=None, replace=True, p=None, axis=0, shuffle=True, seed=None",
        lower_choice, "A sample of a, or of the range up to a number, with the probabilities p.",
        .variant = CHOICE),
    {0},
};

const struct family random_family = {"Random values", ops, NULL};
