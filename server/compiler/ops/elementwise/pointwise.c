/* Pointwise ops that need more than their row in kernels/pointwise.def, and casts. */
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "server/compiler/arrays/range.h"
#include "server/compiler/gradient/reverse.h"
#include "server/compiler/ops/indexing/masks.h"
#include "server/compiler/timing/timing_rules.h"

static bool is_op(const struct lowering *g, const char *name)
{
    return strcmp(g->op->name, name) == 0;
}

/* NumPy has no signs for booleans. Program text takes them as 0 and 1. */
static void require_signs(struct lowering *g, const struct array *operands, int count)
{
    bool booleans = kind_of(operands[0]) == KIND_BOOL && kind_of(operands[count - 1]) == KIND_BOOL;
    if (booleans && g->graph->numpy_rules &&
        (is_op(g, "subtract") || is_op(g, "negative") || is_op(g, "positive") || is_op(g, "sign")))
        refuse_as(g, ERROR_TYPE, "it takes no booleans: use ^ or ~, or convert them with astype");
}

struct term lower_pointwise(struct lowering *g, const struct term *arg)
{
    struct array operands[POINTWISE_MAX_OPERANDS];
    const struct pointwise *row = pointwise_find(g->op->name);
    int count = row->forms[0].arity;
    for (int i = 0; i < count; i++) {
        operands[i] = as_array(g, arg[i]);
        /* An operand that is boolean in every form, as in logical_and, is converted to its truth
         * value. */
        if (row->forms[row->form_count - 1].operands[i] == SCALAR_BOOL)
            operands[i] = to_kind(g, operands[i], KIND_BOOL);
    }
    require_signs(g, operands, count);
    return array_term(apply_all(g, row->name, operands, count));
}

/* ---- Sequences, as in Python: x.shape + (2,) and [2] * n ---- */

static struct term repeat_items(struct lowering *g, struct term first, int64_t times,
                                struct term last)
{
    int64_t count = extent_product(g, first.count, times);
    if (count + last.count > MAX_LISTED_ITEMS)
        arena_fail(g->arena, STATUS_LIMIT, "a sequence may have at most %d items",
                   MAX_LISTED_ITEMS);
    struct term *items = arena_new(g->arena, struct term, count + last.count);
    for (int i = 0; i < count + last.count; i++)
        items[i] = i < count ? first.items[i % first.count] : last.items[i - count];
    return (struct term){.is = first.is, .items = items, .count = (int)count + last.count};
}

static struct term lower_add(struct lowering *g, const struct term *arg)
{
    if (is_sequence(arg[0]) && is_sequence(arg[1]))
        return repeat_items(g, arg[0], 1, arg[1]);
    return lower_pointwise(g, arg);
}

static struct term lower_multiply(struct lowering *g, const struct term *arg)
{
    for (int i = 0; i < 2; i++) {
        struct term times = arg[1 - i];
        if (is_sequence(arg[i]) && number_type(times) == SCALAR_INT && resolve_number(g, &times))
            return repeat_items(g, arg[i], times.number.i < 0 ? 0 : times.number.i,
                                (struct term){0});
    }
    return lower_pointwise(g, arg);
}

/* ---- Phases ---- */

enum { PHASE_DEPTH = 6 };

/* The real y for which the value is i * y, if its form shows that there is one. Otherwise NULL. */
static struct value *phase_of(struct lowering *g, struct value *value, int depth)
{
    if (scalar_kind(value->type) != KIND_COMPLEX || depth == 0)
        return NULL;
    enum scalar type = kind_scalar(KIND_REAL, scalar_is_single(value->type));
    if (value_is_known(value)) {
        struct array real = apply(g, "real", weak(value));
        bool imaginary = known_false(g, to_kind(g, real, KIND_BOOL));
        return imaginary ? apply(g, "imag", weak(value)).value : NULL;
    }

    bool scales = value_is(value, "multiply") || value_is(value, "divide");
    if (!scales && !value_is(value, "negative") && value->primitive != PRIM_VIEW &&
        value->primitive != PRIM_CONVERT)
        return NULL;
    int which = value_is(value, "multiply") && value->operands[0]->type == type;
    if (scales && value->operands[1 - which]->type != type)
        return NULL;
    struct value *phase = phase_of(g, value->operands[which], depth - 1);
    if (!phase)
        return NULL;

    if (scales)
        return apply(g, value->form->name, weak(phase), weak(value->operands[1 - which])).value;
    if (value->primitive == PRIM_POINTWISE)
        return apply(g, "negative", weak(phase)).value;
    if (value->primitive == PRIM_CONVERT)
        return build_convert(g, phase, type);
    return build_value(g, (struct value){.primitive = PRIM_VIEW,
                                         .type = type,
                                         .shape = value->shape,
                                         OPERANDS(phase),
                                         .view = value->view});
}

static bool is_angle(const struct value *value)
{
    return value_is(value, "angle") && scalar_kind(value->operands[0]->type) == KIND_COMPLEX;
}

/* exp(i * phase). If the phase is plus or minus an angle, no trigonometry is needed. */
static struct array unit_phasor(struct lowering *g, struct value *phase, const struct array *like)
{
    for (int i = 0; i < 2 && value_is(phase, "multiply"); i++) {
        struct value *angle = phase->operands[i];
        struct array factor = weak(phase->operands[1 - i]);
        if (!is_angle(angle) || !value_is_known(factor.value) ||
            !known_true(g, apply(g, "equal", apply(g, "abs", factor), weak_int(g, 1))))
            continue;
        struct array phasor = apply(g, "phasor", derive(angle->operands[0], like, 1));
        return known_true(g, apply(g, "signbit", factor)) ? conjugate(g, phasor) : phasor;
    }
    return apply(g, "cis", derive(phase, like, 1));
}

static struct term lower_exp(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct value *phase = phase_of(g, x.value, PHASE_DEPTH);
    return array_term(phase ? unit_phasor(g, phase, &x) : apply(g, "exp", x));
}

/* ---- Powers ---- */

/* Past these, the roundings of repeated products add up to more than the general power's error. */
enum { LEAST_MULTIPLIED_POWER = -3, MOST_MULTIPLIED_POWER = 8 };

static struct array whole_power(struct lowering *g, struct array x, int power)
{
    if (power == 1)
        return x;
    if (power % 2)
        return multiply(g, whole_power(g, x, power - 1), x);
    if (value_is(x.value, "abs") && scalar_kind(x.value->operands[0]->type) == KIND_COMPLEX)
        x = apply(g, "abs2", derive(x.value->operands[0], &x, 1));
    else if (value_is(x.value, "abs") && kind_of(x) == KIND_REAL) /* it is smooth at 0 */
        x = apply(g, "square", derive(x.value->operands[0], &x, 1));
    else
        x = apply(g, "square", x);
    return whole_power(g, x, power / 2);
}

/* An integer result cannot hold a fraction, so a negative exponent fails the run. */
static struct array checked_power(struct lowering *g, struct array x, struct array y)
{
    struct array power = apply(g, "power", x, y);
    if (kind_of(power) != KIND_INT || dtypes[dtype_of(y)].kind != 'i' ||
        y.value->primitive == PRIM_IOTA)
        return power;
    const char *fault = "exponents of integers are negative (use a float base, as in 10.0 ** k)";
    struct array negative = apply(g, "less", y, weak_int(g, 0));
    if (!value_is_known(negative.value))
        add_check(g, power.value, count_true(g, negative), true, fault);
    else if (known_true(g, negative))
        refuse(g, "%s", fault);
    return power;
}

/* Whether a known power is 0.5, or one that whole_power computes. */
static bool has_shortcut(struct lowering *g, struct array power)
{
    struct array nearest =
        apply(g, "clip", apply(g, "floor", power), weak_int(g, LEAST_MULTIPLIED_POWER),
              weak_int(g, MOST_MULTIPLIED_POWER));
    struct array whole = apply(g, "equal", power, nearest);
    return known_true(g,
                      apply(g, "logical_or", whole, apply(g, "equal", power, weak_real(g, 0.5))));
}

static struct term lower_power(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), y = as_array(g, arg[1]);
    bool strict = g->graph->numpy_rules && kind_of(x) < KIND_REAL && kind_of(y) < KIND_REAL;
    if (weak_type(arg[1]) > SCALAR_DOUBLE || strict ||
        (kind_of(x) == KIND_BOOL && kind_of(y) == KIND_BOOL))
        return array_term(checked_power(g, x, y));

    /* As in Python, 10 ** -3 is a fraction. */
    struct array real = to_kind(g, y, KIND_REAL);
    bool fractional = kind_of(x) >= KIND_REAL || kind_of(y) == KIND_REAL ||
                      known_true(g, apply(g, "less", real, weak_int(g, 0)));
    promote(g, fractional ? KIND_REAL : KIND_INT, &x, 1);
    if (value_is_known(x.value) && kind_of(x) != KIND_COMPLEX) {
        struct array power = apply(g, "power", x, y);
        struct array is_root = apply(g, "equal", real, weak_real(g, 0.5));
        return array_term(fractional ? where(g, is_root, apply(g, "sqrt", x), power) : power);
    }
    if (!has_shortcut(g, real))
        return array_term(apply(g, "power", x, y));
    double power = as_real(g, array_term(real));
    if (power == 0) /* 1, in x's type and shape, even of a NaN */
        return array_term(where(g, weak_int(g, 1), weak_int(g, 1), x));
    if (power == 0.5)
        return array_term(apply(g, "sqrt", x));
    /* The reciprocal comes first, so that nothing overflows unless the result does. */
    return array_term(whole_power(g, power < 0 ? apply(g, "reciprocal", x) : x, (int)fabs(power)));
}

static struct term lower_exp2(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    return array_term(kind_of(x) == KIND_COMPLEX ? apply(g, "power", weak_real(g, 2), x)
                                                 : apply(g, "exp2", x));
}

static struct term lower_ldexp(struct lowering *g, const struct term *arg)
{
    struct array exponent = as_array(g, arg[1]);
    if (kind_of(exponent) > KIND_INT || dtype_of(exponent) == DTYPE_UINT64)
        refuse_type(g, arg[1], "made of integers that fit int64");
    return array_term(apply(g, "ldexp", as_array(g, arg[0]), as_index(exponent)));
}

/* ---- Options and defaults ---- */

static struct term lower_real(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    return array_term(kind_of(x) == KIND_COMPLEX ? apply(g, "real", x) : x);
}

static struct term lower_conj(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    return array_term(kind_of(x) == KIND_BOOL ? apply(g, "conj", x) : conjugate(g, x));
}

/* For functions that give booleans of booleans. */
static struct term lower_keeping_booleans(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    return array_term(
        to_kind(g, apply(g, g->op->name, x), kind_of(x) == KIND_COMPLEX ? KIND_REAL : kind_of(x)));
}

/* As in NumPy, an array of integers gives integers: 0, but for 1 and -1. */
static struct term lower_reciprocal(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    if (kind_of(x) >= KIND_REAL || (is_weak(x) && !g->graph->numpy_rules))
        return array_term(apply(g, "reciprocal", x));
    x = apply(g, "positive", x);
    return array_term(multiply(g, x, apply(g, "equal", apply(g, "abs", x), weak_int(g, 1))));
}

static struct term lower_angle(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct array radians = apply(g, "angle", kind_of(x) == KIND_BOOL ? in_double(g, x) : x);
    return array_term(scale(g, radians, as_bool(g, arg[1]) ? 180 / M_PI : 1));
}

static struct term lower_clip(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), limits[2];
    bool limited[2];
    for (int i = 0; i < 2; i++) {
        limited[i] = !is_none(arg[1 + i]);
        limits[i] = limited[i] ? as_array(g, arg[1 + i]) : x;
        /* As in NumPy, a limit that no value of x's dtype can reach is no error. */
        if (limited[i] && kind_of(x) == KIND_INT && !is_weak(x) && dtype_of(x) != DTYPE_INT64 &&
            weak_type(arg[1 + i]) == SCALAR_INT)
            limits[i] = i ? apply(g, "minimum", limits[i], weak_int(g, greatest_integer(x.dtype)))
                          : apply(g, "maximum", limits[i], weak_int(g, least_integer(x.dtype)));
    }
    bool booleans = kind_of(x) + kind_of(limits[0]) + kind_of(limits[1]) == KIND_BOOL;
    if (limited[0] && limited[1] && !booleans)
        return array_term(apply(g, "clip", x, limits[0], limits[1]));
    for (int i = 0; i < 2; i++)
        if (limited[i])
            x = apply(g, i ? "minimum" : "maximum", x, limits[i]);
    return array_term(x);
}

enum { INT64_DIGITS = 18 }; /* 10 to this power fits int64 */

/* Exact, with halves going to the even multiple. A multiple that does not fit int64 saturates. */
static struct array round_integers(struct lowering *g, struct array x, int64_t zeros)
{
    int64_t power = 1;
    while (zeros-- > 0)
        power *= 10;
    struct array unit = weak_int(g, power), count = apply(g, "floor_divide", x, unit);
    struct array odd = apply(g, "bitwise_and", count, weak_int(g, 1));
    struct array rest = add(g, apply(g, "remainder", x, unit), odd);
    count = add(g, count, apply(g, "greater", rest, weak_int(g, power / 2)));
    if (dtype_of(x) == DTYPE_UINT64)
        return multiply(g, count, unit);
    struct array limit = where(g, apply(g, "less", x, weak_int(g, 0)), weak_int(g, INT64_MIN),
                               weak_int(g, INT64_MAX));
    struct array fits =
        apply(g, "less_equal", apply(g, "abs", count), weak_int(g, INT64_MAX / power));
    return where(g, fits, multiply(g, count, unit), limit);
}

/* x * 10^places. A negative power divides, since 0.1 is not exact and 10 is. */
static struct array shift_point(struct lowering *g, struct array x, int places)
{
    for (int left = abs(places); left > 0; left -= DBL_MAX_10_EXP) {
        struct array unit = weak_real(g, pow(10, fmin(left, DBL_MAX_10_EXP)));
        x = places > 0 ? multiply(g, x, unit) : divide(g, x, unit);
    }
    return x;
}

static struct array round_to(struct lowering *g, struct array x, int64_t decimals)
{
    if (decimals == 0 || (decimals > 0 && kind_of(x) < KIND_REAL))
        return apply(g, "round", x);
    if (kind_of(x) == KIND_INT && decimals >= -INT64_DIGITS)
        return to_dtype(g, round_integers(g, as_summand(g, x), -decimals), dtype_of(x));
    /* Further out, every double is kept whole or rounds to zero. */
    int places = (int)fmax(fmin((double)decimals, 2 * DBL_MAX_10_EXP), -2 * DBL_MAX_10_EXP);
    struct array wide = in_double(g, x), shifted = shift_point(g, wide, places);
    /* A larger value has no such decimals to lose, and shifting it back could change it. */
    struct array has_decimals = apply(g, "less", apply(g, "abs", shifted), weak_real(g, 0x1p53));
    wide.value = stop_gradient(g, wide.value); /* so that the whole op is piecewise constant */
    wide = where(g, has_decimals, shift_point(g, apply(g, "round", shifted), -places), wide);
    return kind_of(x) < KIND_REAL ? to_dtype(g, wide, dtype_of(x)) : in_precision_of(g, wide, x);
}

static struct term lower_round(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    int64_t decimals = as_int(g, arg[1]);
    if (kind_of(x) == KIND_BOOL)
        x = to_dtype(g, x, DTYPE_FLOAT16);
    if (kind_of(x) != KIND_COMPLEX)
        return array_term(round_to(g, x, decimals));
    return array_term(apply(g, "complex", round_to(g, apply(g, "real", x), decimals),
                            round_to(g, apply(g, "imag", x), decimals)));
}

/* The largest finite part that x can be stored with. Infinity stands for its computed type's. */
static double largest_stored(struct array x)
{
    struct array_type type = natural_type(x);
    if (type.dtype == DTYPE_FLOAT16 || (type.dtype == DTYPE_COMPLEX32 && !type.scaled))
        return 0x1.ffcp15;
    return type.dtype == DTYPE_BCOMPLEX32 || type.scaled ? 0x1.fep127 : INFINITY;
}

static struct term lower_nan_to_num(struct lowering *g, const struct term *arg)
{
    /* A value in a graph never changes, so `copy` only holds NumPy's place among the parameters. */
    if (!is_none(arg[1]) && number_type(arg[1]) != SCALAR_BOOL)
        refuse_type(g, arg[1], "True or False (pass nan= by keyword)");
    struct array x = in_own_precision(g, as_array(g, arg[0]));
    if (kind_of(x) < KIND_REAL)
        return array_term(x);
    struct array high = is_none(arg[3]) ? weak_real(g, largest_stored(x)) : as_array(g, arg[3]);
    struct array low = is_none(arg[4]) ? weak_real(g, -largest_stored(x)) : as_array(g, arg[4]);
    return array_term(apply(g, "nan_to_num", x, as_array(g, arg[2]), high, low));
}

/* ---- Casts ---- */

/* An output's store counts its own overflows. This is for a value that the graph goes on to use. */
static void watch_overflow(struct lowering *g, struct array x, struct term narrowed)
{
    enum dtype dtype = narrowed.stored->type.dtype;
    struct value *before = narrowed.stored->value, *after = narrowed.array.value;
    /* No warning for narrowing a generated value to 32 bits: a product does that silently too. */
    if (before == after || after->type == SCALAR_INT ||
        (!x.origin && after->primitive != PRIM_ROUND))
        return;
    struct array lost =
        apply(g, "logical_and", apply(g, "isfinite", weak(before)), apply(g, "isinf", weak(after)));
    const char *cure = dtype == DTYPE_COMPLEX32 ? " (scale='auto' prevents that)" : "";
    add_check(g, after, count_true(g, lost), false,
              arena_format(g->arena, "finite values overflowed %s%s", dtypes[dtype].name, cure));
    if (after->primitive == PRIM_ROUND && (dtype == DTYPE_COMPLEX32 || dtype == DTYPE_FLOAT16))
        watch_underflow(g, derive(before, &x, 1), after);
}

static struct term lower_astype(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    enum dtype dtype = as_dtype(g, arg[1]);
    bool scaled = !is_none(arg[2]) && as_choice(g, arg[2], "auto") == 0;
    if (scaled && dtype != DTYPE_COMPLEX32)
        refuse(g, "only complex32 can be scaled, not %s", dtypes[dtype].name);
    if (kind_of(x) == KIND_COMPLEX && !strchr("bc", dtypes[dtype].kind))
        warn(g, "astype to %s drops the imaginary part; use real or abs to say which you mean",
             dtypes[dtype].name);

    struct term result = cast(g, x, dtype, scaled);
    if (!scaled)
        watch_overflow(g, x, result);
    return result;
}

static struct term lower_int(struct lowering *g, const struct term *arg)
{
    return array_term(to_kind(g, as_array(g, arg[0]), KIND_INT));
}

static struct term lower_where(struct lowering *g, const struct term *arg)
{
    if (is_none(arg[1]) != is_none(arg[2]))
        refuse(g, "give both x and y, or neither");
    return is_none(arg[1]) ? nonzero_indices(g, as_array(g, arg[0])) : lower_pointwise(g, arg);
}

static const struct op ops[] = {
    {.name = "where", .parameters = "condition, x=None, y=None", .lower = lower_where},
    {.name = "add", .lower = lower_add},
    {.name = "multiply", .lower = lower_multiply},
    {.name = "exp", .lower = lower_exp},
    {.name = "exp2", .lower = lower_exp2},
    {.name = "ldexp", .lower = lower_ldexp},
    {.name = "trunc", .lower = lower_keeping_booleans},
    {.name = "power", .lower = lower_power},
    {.name = "conj", .lower = lower_conj},
    {.name = "imag", .parameters = "x|val", .lower = lower_pointwise},
    {.name = "real", .parameters = "x|val", .lower = lower_real},
    {.name = "reciprocal", .lower = lower_reciprocal},
    {.name = "abs", .lower = lower_keeping_booleans},
    {.name = "imag", .lower = lower_keeping_booleans},
    {.name = "floor", .lower = lower_keeping_booleans},
    {.name = "ceil", .lower = lower_keeping_booleans},
    {.name = "angle", .parameters = "x|z, deg=False", .lower = lower_angle},
    {.name = "clip", .parameters = "x|a, min|a_min=None, max|a_max=None", .lower = lower_clip},
    {.name = "round", .parameters = "x|a, decimals=0", .lower = lower_round},
    {.name = "nan_to_num",
     .parameters = "x, copy=True, nan=0.0, posinf=None, neginf=None",
     .lower = lower_nan_to_num},
    ROW("astype", "x, dtype, scale=None", lower_astype,
        "x, rounded once to a dtype. scale='auto' makes a scaled complex32."),
    ROW("int", "x", lower_int, "x as an integer, rounded towards zero."),
    {0},
};

const struct family pointwise_family = {"Element by element", ops, time_pointwise};
