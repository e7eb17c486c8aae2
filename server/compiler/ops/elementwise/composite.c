/* Element-wise ops that are composed of the functions in kernels/pointwise.def. */
#include <math.h>

#include "server/compiler/arrays/dtypes/bits.h"
#include "server/compiler/timing/timing_rules.h"

static struct array as_reals(struct lowering *g, struct term x)
{
    struct array reals = as_array(g, x);
    if (kind_of(reals) == KIND_COMPLEX)
        refuse_as(g, ERROR_TYPE, "%s takes no complex values; use abs or real first", g->op->name);
    return reals;
}

/* Both operands, in the floating dtype that a function such as hypot would give. */
static void as_float_pair(struct lowering *g, struct term x, struct term y, struct array pair[2])
{
    pair[0] = as_reals(g, x);
    pair[1] = as_reals(g, y);
    struct array model = apply(g, "copysign", pair[0], pair[1]);
    for (int i = 0; i < 2; i++)
        pair[i] = in_dtype_of(g, pair[i], model);
}

static struct array as_floats(struct lowering *g, struct term x)
{
    struct array pair[2];
    as_float_pair(g, x, x, pair);
    return pair[0];
}

/* ---- Classes ---- */

static struct term lower_has_imaginary(struct lowering *g, const struct term *arg)
{
    return array_term(apply(g, g->op->variant ? "not_equal" : "equal",
                            apply(g, "imag", as_array(g, arg[0])), weak_int(g, 0)));
}

static struct term lower_is_infinity(struct lowering *g, const struct term *arg)
{
    return array_term(
        apply(g, "equal", as_reals(g, arg[0]), weak_real(g, copysign(INFINITY, g->op->variant))));
}

static struct term lower_extreme_number(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), y = as_array(g, arg[1]);
    struct array extreme = apply(g, g->op->variant ? "maximum" : "minimum", x, y);
    if (kind_of(extreme) < KIND_REAL)
        return array_term(extreme);
    return array_term(
        where(g, apply(g, "isnan", y), x, where(g, apply(g, "isnan", x), y, extreme)));
}

/* ---- Parts of a number ---- */

static struct term lower_divmod(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), y = as_array(g, arg[1]);
    return pair_term(g, apply(g, "floor_divide", x, y), apply(g, "remainder", x, y));
}

static struct term lower_modf(struct lowering *g, const struct term *arg)
{
    struct array x = as_floats(g, arg[0]), whole = apply(g, "trunc", x);
    struct array fraction = where(g, apply(g, "isinf", x), weak_real(g, 0), subtract(g, x, whole));
    return pair_term(g, apply(g, "copysign", fraction, x), whole);
}

static struct term lower_frexp(struct lowering *g, const struct term *arg)
{
    struct array x = as_floats(g, arg[0]);
    x = cast(g, x, dtype_of(x), false).array;
    struct array ordinary =
        apply(g, "logical_and", to_kind(g, x, KIND_BOOL), apply(g, "isfinite", x));
    struct array exponent = as_index(add(g, apply(g, "exponent", x), ordinary));
    return pair_term(g, apply(g, "ldexp", x, apply(g, "negative", exponent)),
                     with_integer_dtype(exponent, DTYPE_INT32));
}

/* The bits of floats of one sign count upwards with their magnitude. */
static struct term lower_nextafter(struct lowering *g, const struct term *arg)
{
    struct array pair[2];
    as_float_pair(g, arg[0], arg[1], pair);
    enum dtype dtype = dtype_of(pair[0]);
    struct array x = cast(g, pair[0], dtype, false).array, y = cast(g, pair[1], dtype, false).array;
    struct array sign = where(g, x, x, y);
    struct array outwards = apply(g, "equal", apply(g, "less", y, x), apply(g, "signbit", sign));
    struct array step = as_index(where(g, outwards, weak_int(g, 1), weak_int(g, -1)));
    struct array size = from_bits(g, add(g, to_bits(g, apply(g, "abs", x), dtype), step), dtype);
    struct array next = apply(g, "copysign", to_dtype(g, size, dtype), sign);
    next = where(g, apply(g, "equal", x, y), y, next);
    struct array unordered = apply(g, "logical_or", apply(g, "isnan", x), apply(g, "isnan", y));
    return cast(g, where(g, unordered, add(g, x, y), next), dtype, false);
}

/* ---- Powers and logarithms ---- */

static struct term lower_float_power(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), y = as_array(g, arg[1]);
    x = to_doubles(g, x);
    return call_op(g, "power", array_term(x),
                   kind_of(y) == KIND_BOOL ? array_term(in_double(g, y)) : arg[1]);
}

/* The variant says whether the base is 2. */
static struct term lower_logaddexp(struct lowering *g, const struct term *arg)
{
    struct array pair[2];
    as_float_pair(g, arg[0], arg[1], pair);
    /* One choice makes both terms, so that the sum has its derivatives at a tie too. */
    struct array first = apply(g, "greater", pair[0], pair[1]);
    struct array high = where(g, first, pair[0], pair[1]), low = where(g, first, pair[1], pair[0]);
    /* Equal infinities have a gap of 0, and not NaN. */
    struct array gap =
        where(g, apply(g, "logical_and", apply(g, "equal", low, high), apply(g, "isinf", high)),
              weak_real(g, 0), subtract(g, low, high));
    struct array excess = apply(g, "log1p", apply(g, g->op->variant ? "exp2" : "exp", gap));
    return array_term(add(g, high, scale(g, excess, g->op->variant ? M_LOG2E : 1)));
}

enum { MAX_HORNER_STEPS = 64 }; /* each adds to the plan */

/* The coefficients lie along the first axis of p. */
static struct array horner(struct lowering *g, struct array p, struct array x)
{
    struct array y = broadcast(g, in_dtype_of(g, weak_int(g, 0), x), shape_of(x));
    for (int64_t i = 0; i < extent_of(p, 0); i++)
        y = add(g, multiply(g, y, x), select_at(g, p, 0, i));
    return y;
}

/* Each block of coefficients gives one coefficient of a shorter polynomial, in a power of x. The
 * power is a plain product, whose errors cancel better than those of repeated squares. */
static struct array horner_by_blocks(struct lowering *g, struct array p, struct array x)
{
    while (extent_of(p, 0) > MAX_HORNER_STEPS) {
        int64_t padding = -extent_of(p, 0) & (MAX_HORNER_STEPS - 1);
        p = zero_extend(g, p, 0, -padding, extent_of(p, 0) + padding);
        while (rank_of(p) <= rank_of(x))
            p = expand(g, p, 1U << 1);
        p = frames(g, p, 0, MAX_HORNER_STEPS, MAX_HORNER_STEPS);
        p = horner(g, move_axis(g, p, rank_of(p) - 1, 0), x);
        struct array power = x;
        for (int i = 1; i < MAX_HORNER_STEPS; i++)
            power = multiply(g, power, x);
        x = power;
    }
    return horner(g, p, x);
}

static struct term lower_polyval(struct lowering *g, const struct term *arg)
{
    struct array p = generated(as_array(g, arg[0])), x = generated(as_array(g, arg[1]));
    if (rank_of(p) == 0)
        refuse_type(g, arg[0], "a sequence of coefficients");
    if (extent_of(p, 0) <= MAX_HORNER_STEPS)
        return array_term(horner(g, p, x));
    /* The error of a power grows with its exponent, so floats work in double. */
    struct array model = multiply(g, select_at(g, p, 0, 0), x);
    x = in_dtype_of(g, x, model);
    x = kind_of(x) >= KIND_REAL ? in_double(g, x) : x;
    return array_term(in_dtype_of(g, horner_by_blocks(g, p, x), model));
}

/* ---- Divisors ---- */

/* The variant asks for the least common multiple. */
static struct term lower_gcd(struct lowering *g, const struct term *arg)
{
    struct array pair[] = {as_array(g, arg[0]), as_array(g, arg[1])};
    promote(g, KIND_BOOL, pair, 2);
    if (kind_of(pair[0]) != KIND_INT)
        refuse_as(g, ERROR_TYPE, "%s takes only integers", g->op->name);
    enum dtype dtype = dtype_of(pair[0]);
    for (int i = 0; i < 2; i++) {
        struct array size =
            dtypes[dtype].kind == 'u' ? pair[i] : apply(g, "abs", as_index(pair[i]));
        pair[i] = with_integer_dtype(size, DTYPE_UINT64);
    }
    struct array result = apply(g, "unsigned_gcd", pair[0], pair[1]);
    if (g->op->variant)
        result = multiply(g, apply(g, "floor_divide", pair[0], result), pair[1]);
    return array_term(to_dtype(g, result, dtype));
}

static const struct op ops[] = {
    ROW("isreal", "x", lower_has_imaginary, "Whether the imaginary part is 0.", .variant = false),
    ROW("iscomplex", "x", lower_has_imaginary, "Whether the imaginary part is not 0.",
        .variant = true),
    ROW("isposinf", "x", lower_is_infinity, "Whether x is plus infinity.", .variant = 1),
    ROW("isneginf", "x", lower_is_infinity, "Whether x is minus infinity.", .variant = -1),
    ROW("fmin", "x, y", lower_extreme_number, "The smaller of two, or NaN only if both are.",
        .variant = false),
    ROW("fmax", "x, y", lower_extreme_number, "The larger of two, or NaN only if both are.",
        .variant = true),
    ROW("divmod", "x, y", lower_divmod, "x // y and x % y."),
    ROW("modf", "x", lower_modf, "The fraction and the whole part, both with x's sign.",
        .floating = true),
    ROW("frexp", "x", lower_frexp,
        "The m and e for which x is m * 2 ** e, with abs(m) in [0.5, 1).", .floating = true),
    ROW("nextafter", "x, y", lower_nextafter, "The next number of the dtype after x, towards y.",
        .floating = true),
    ROW("float_power", "x, y", lower_float_power, "x ** y in double precision.", .floating = true),
    ROW("logaddexp", "x, y", lower_logaddexp, "log(exp(x) + exp(y)), without needless overflow.",
        .floating = true),
    ROW("logaddexp2", "x, y", lower_logaddexp, "log2(2 ** x + 2 ** y), without needless overflow.",
        .variant = true, .floating = true),
    ROW("polyval", "p, x", lower_polyval,
        "The polynomial with coefficients p, highest power first, at x."),
    ROW("gcd", "x, y", lower_gcd, "The greatest common divisor.", .variant = false),
    ROW("lcm", "x, y", lower_gcd, "The least common multiple.", .variant = true),
    {0},
};

const struct family composite_family = {"Element by element", ops, time_pointwise};
