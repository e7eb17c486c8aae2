#include "server/compiler/graph/integers.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef __int128 wide;
typedef unsigned __int128 unsigned_wide;

enum { WIDE_BITS = 127 };

/* The arithmetic, and then the comparisons. */
#define EXACT_OPS(X)                                                                               \
    X(add)                                                                                         \
    X(subtract)                                                                                    \
    X(multiply)                                                                                    \
    X(square)                                                                                      \
    X(divide)                                                                                      \
    X(floor_divide)                                                                                \
    X(remainder)                                                                                   \
    X(power)                                                                                       \
    X(negative)                                                                                    \
    X(positive)                                                                                    \
    X(abs)                                                                                         \
    X(invert)                                                                                      \
    X(left_shift)                                                                                  \
    X(right_shift)                                                                                 \
    X(bitwise_and)                                                                                 \
    X(bitwise_or)                                                                                  \
    X(bitwise_xor)                                                                                 \
    X(minimum)                                                                                     \
    X(maximum) X(int) X(equal) X(not_equal) X(less) X(less_equal) X(greater) X(greater_equal)
#define AS_CONSTANT(name) EXACT_##name,
#define AS_TEXT(name) #name,

enum exact_op { EXACT_OPS(AS_CONSTANT) NOT_EXACT };

static enum exact_op find_exact(const char *name)
{
    static const char *const names[] = {EXACT_OPS(AS_TEXT)};
    enum exact_op op = 0;
    while (op < NOT_EXACT && strcmp(names[op], name) != 0)
        op++;
    return op;
}

static struct term bool_term(bool truth)
{
    return (struct term){.is = TERM_NUMBER, .type = SCALAR_BOOL, .number.b = truth};
}

static unsigned_wide magnitude(wide a)
{
    return a < 0 ? -(unsigned_wide)a : (unsigned_wide)a;
}

static struct term wide_term(wide a)
{
    return a == (int64_t)a ? int_term((int64_t)a)
                           : (struct term){.is = TERM_WIDE_INT, .wide = {a, (long double)a}};
}

/* ---- Exact arithmetic, below 2^127. These set *overflows from there on. ---- */

static wide plus(wide a, wide b, bool *overflows)
{
    *overflows |= __builtin_add_overflow(a, b, &a);
    return a;
}

static wide times(wide a, wide b, bool *overflows)
{
    *overflows |= __builtin_mul_overflow(a, b, &a);
    return a;
}

/* By repeated squaring. The exponent is not negative. */
static wide raised(wide base, wide exponent, bool *overflows)
{
    wide result = exponent & 1 ? base : 1;
    while (exponent >>= 1) {
        base = times(base, base, overflows);
        result = exponent & 1 ? times(result, base, overflows) : result;
    }
    return result;
}

/* a / b, rounded once: long division to 64 bits, the last of which also stands for the rest. */
static double quotient(wide a, wide b)
{
    unsigned_wide divisor = magnitude(b), whole = magnitude(a) / divisor;
    unsigned_wide rest = magnitude(a) % divisor;
    int exponent = 0;
    for (; rest && whole >> 63 == 0; exponent--) {
        whole = 2 * whole + (2 * rest >= divisor);
        rest = 2 * rest % divisor;
    }
    return ldexp((double)(whole | (rest != 0)), exponent) * ((a < 0) == (b < 0) ? 1 : -1);
}

static wide floored(wide a, wide b)
{
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

static wide modulo(wide a, wide b)
{
    return a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;
}

static wide calculate(enum exact_op op, wide a, wide b, bool *overflows)
{
    switch (op) {
    case EXACT_add:
        return plus(a, b, overflows);
    case EXACT_subtract:
        return plus(a, -b, overflows);
    case EXACT_multiply:
        return times(a, b, overflows);
    case EXACT_square:
        return times(a, a, overflows);
    case EXACT_floor_divide:
        return b ? floored(a, b) : 0;
    case EXACT_remainder:
        return b ? modulo(a, b) : 0;
    case EXACT_power:
        return raised(a, b, overflows);
    case EXACT_negative:
        return -a;
    case EXACT_abs:
        return a < 0 ? -a : a;
    case EXACT_invert:
        return ~a;
    case EXACT_left_shift:
        return a ? times(a, raised(2, b, overflows), overflows) : 0;
    case EXACT_right_shift:
        return a >> (b < WIDE_BITS ? b : WIDE_BITS);
    case EXACT_bitwise_and:
        return a & b;
    case EXACT_bitwise_or:
        return a | b;
    case EXACT_bitwise_xor:
        return a ^ b;
    case EXACT_minimum:
        return a < b ? a : b;
    case EXACT_maximum:
        return a > b ? a : b;
    default:
        return a;
    }
}

/* ---- From 2^127 on ---- */

/* What is left of a sum that cancels, or of a remainder, would be only rounding error. */
static _Noreturn void refuse_inexact(struct lowering *g)
{
    refuse_as(
        g, ERROR_OVERFLOW,
        "this needs every digit of an integer of 2**127 or more; use a float, as in 10.0**40");
}

static struct term rounded_term(struct lowering *g, long double a)
{
    if (isinf(a))
        refuse_as(g, ERROR_OVERFLOW, "the integer is too large, even for a float");
    if (a == 0 || fabsl(a) == 1) /* times 0, or to the power 0 */
        return int_term((int64_t)a);
    return (struct term){.is = TERM_WIDE_INT, .wide.nearest = a};
}

static long double rounded_sum(struct lowering *g, long double a, long double b)
{
    if (fabsl(a + b) < fmaxl(fabsl(a), fabsl(b)) / 16)
        refuse_inexact(g);
    return a + b;
}

static struct term compared(enum exact_op op, int order)
{
    return bool_term((bool[]){order == 0, order != 0, (order < 0), order <= 0, (order > 0),
                              order >= 0}[op - EXACT_equal]);
}

static struct term rounded_result(struct lowering *g, enum exact_op op, long double a,
                                  long double b)
{
    if (op >= EXACT_equal)
        return compared(op, rounded_sum(g, a, -b) < 0 ? -1 : 1);
    switch (op) {
    case EXACT_add:
    case EXACT_subtract:
        return rounded_term(g, rounded_sum(g, a, op == EXACT_add ? b : -b));
    case EXACT_multiply:
    case EXACT_square:
        return rounded_term(g, a * (op == EXACT_square ? a : b));
    case EXACT_divide:
        return real_term((double)(a / b));
    case EXACT_power:
        if (a < 0 && fabsl(b) > 0x1p63L) /* whether b is odd is lost */
            refuse_inexact(g);
        return b < 0 ? real_term((double)powl(a, b)) : rounded_term(g, powl(a, b));
    case EXACT_left_shift:
        return rounded_term(g, ldexpl(a, (int)fminl(b, 2 * LDBL_MAX_EXP)));
    case EXACT_negative:
        return rounded_term(g, -a);
    case EXACT_abs:
        return rounded_term(g, fabsl(a));
    case EXACT_positive:
    case EXACT_int:
        return rounded_term(g, a);
    default:
        refuse_inexact(g);
    }
}

/* ---- Choosing between them ---- */

struct integer {
    bool is_exact;
    wide exact;
    long double nearest;
};

static bool shifts_backwards(enum exact_op op, long double count)
{
    return (op == EXACT_left_shift || op == EXACT_right_shift) && count < 0;
}

/* Returns false if the result is 2^127 or more in magnitude. */
static bool exact_result(enum exact_op op, wide a, wide b, struct term *result)
{
    if (op >= EXACT_equal) {
        *result = compared(op, (a > b) - (a < b));
    } else if (op == EXACT_divide) {
        *result = real_term(b ? quotient(a, b) : (double)a * INFINITY);
    } else if (op == EXACT_power && b < 0) {
        *result = real_term(pow((double)a, (double)b));
    } else {
        bool overflows = false;
        wide whole = calculate(op, a, b, &overflows);
        if (overflows || magnitude(whole) >> WIDE_BITS)
            return false;
        *result = wide_term(whole);
    }
    return true;
}

static struct term integer_result(struct lowering *g, enum exact_op op, struct integer x,
                                  struct integer y)
{
    if (shifts_backwards(op, y.nearest))
        refuse(g, "a shift count must not be negative");
    struct term result;
    if (x.is_exact && y.is_exact && exact_result(op, x.exact, y.exact, &result))
        return result;
    return rounded_result(g, op, x.nearest, y.nearest);
}

/* Whether the arguments are all known integers, or some of them booleans. */
static bool are_integers(const struct term *arguments, int count)
{
    bool any_integer = false;
    for (int i = 0; i < count; i++) {
        enum scalar type = arguments[i].is == TERM_WIDE_INT ? SCALAR_INT : weak_type(arguments[i]);
        if (type > SCALAR_INT)
            return false;
        any_integer |= type == SCALAR_INT;
    }
    return any_integer;
}

static struct integer read_integer(struct lowering *g, struct term x)
{
    if (!resolve_number(g, &x))
        return (struct integer){x.wide.exact != 0, x.wide.exact, x.wide.nearest};
    int64_t value = number_convert(x.number, x.type, SCALAR_INT).i;
    return (struct integer){true, value, (long double)value};
}

/* ---- The same arithmetic as formulas of scalar bindings (program/scalars.h) ---- */

/* The operands are the exact_op and two int64s. The result has the type SCALAR_COUNT if it does not
 * fit int64, or is an error. */
static struct term int64_result(const union number *operands)
{
    enum exact_op op = (enum exact_op)operands[0].i;
    struct term result;
    bool fits = !shifts_backwards(op, (long double)operands[2].i) &&
                exact_result(op, operands[1].i, operands[2].i, &result) && result.is == TERM_NUMBER;
    return fits ? result : (struct term){.is = TERM_NUMBER, .type = SCALAR_COUNT};
}

static union number evaluate_type(const union number *operands)
{
    return (union number){.i = int64_result(operands).type};
}

static union number evaluate_number(const union number *operands)
{
    return int64_result(operands).number;
}

/* The result as a formula, with only its type pinned. NULL if no argument depends on a scalar
 * binding, or if a number does not fit int64. */
static struct value *integer_formula(struct lowering *g, enum exact_op op,
                                     const struct term *arguments, int count)
{
    /* These never reach a kernel, since their operands are all known. */
    static const struct pointwise_form type_form = {
        .arity = 3, .result = SCALAR_INT, .evaluate = evaluate_type};
    static const struct pointwise_form number_forms[] = {
        [SCALAR_BOOL] = {.arity = 3, .result = SCALAR_BOOL, .evaluate = evaluate_number},
        [SCALAR_INT] = {.arity = 3, .result = SCALAR_INT, .evaluate = evaluate_number},
        [SCALAR_DOUBLE] = {.arity = 3, .result = SCALAR_DOUBLE, .evaluate = evaluate_number}};

    bool varies = false;
    for (int i = 0; i < count; i++) {
        if (arguments[i].is == TERM_WIDE_INT)
            return NULL;
        varies |=
            arguments[i].is == TERM_ARRAY && arguments[i].array.value->primitive == PRIM_SCALAR;
    }
    if (!varies)
        return NULL;
    struct value *operands[] = {weak_int(g, op).value, NULL, weak_int(g, 0).value};
    for (int i = 0; i < count; i++)
        operands[1 + i] = build_convert(g, as_array(g, arguments[i]).value, SCALAR_INT);
    int64_t type = build_pinned(g, build_pointwise(g, &type_form, operands))->constant.i;
    return type == SCALAR_COUNT ? NULL : build_pointwise(g, &number_forms[type], operands);
}

/* ---- Lowering an op ---- */

static struct term lower_integers(struct lowering *g, enum exact_op op,
                                  const struct term *arguments, int count)
{
    struct value *formula = integer_formula(g, op, arguments, count);
    if (formula)
        return array_term(weak(formula));
    struct integer x = read_integer(g, arguments[0]);
    return integer_result(g, op, x, read_integer(g, count > 1 ? arguments[1] : int_term(0)));
}

/* Whether a known float is finite, and yet too large for int64. */
static bool exceeds_int64(struct lowering *g, struct array real)
{
    struct array large = apply(g, "greater_equal", apply(g, "abs", real), weak_real(g, 0x1p63));
    return known_true(g, apply(g, "logical_and", large, apply(g, "isfinite", real)));
}

/* Whether the op would turn an integer operand into a float anyway. */
static bool works_in_floats(struct lowering *g, const struct signature *signature,
                            const struct term *arguments)
{
    if (signature->family == &syntax_family || is_sequence(arguments[0]))
        return false;
    for (int i = 0; i < signature->count; i++)
        if (arguments[i].is == TERM_TEXT && strcmp(arguments[i].name, "dtype") == 0)
            return dtype_scalar(as_dtype(g, arguments[i])) > SCALAR_INT;
    for (int i = 0; i < signature->count; i++)
        if (is_floating(arguments[i]))
            return true;
    const struct pointwise *row = pointwise_find(signature->op.name);
    for (int i = 0; row && i < row->form_count; i++)
        if (row->forms[i].operands[row->forms[i].arity - 1] == SCALAR_INT)
            return false;
    return row || signature->op.floating;
}

static bool works_in_uint64(struct lowering *g, const struct signature *signature,
                            const struct term *arguments)
{
    for (int i = 0; signature->family != &syntax_family && i < signature->count; i++) {
        struct term x = arguments[i];
        if ((x.is == TERM_ARRAY && dtype_of(x.array) == DTYPE_UINT64) ||
            (x.is == TERM_TEXT && strcmp(x.name, "dtype") == 0 && as_dtype(g, x) == DTYPE_UINT64))
            return true;
    }
    return false;
}

struct term lower_with_integers(struct lowering *g, const struct signature *signature,
                                struct term *arguments)
{
    enum exact_op op = find_exact(signature->op.name);
    if (op != NOT_EXACT && are_integers(arguments, signature->count))
        return lower_integers(g, op, arguments, signature->count);

    if (op == EXACT_int && weak_type(arguments[0]) == SCALAR_DOUBLE &&
        exceeds_int64(g, as_array(g, arguments[0]))) {
        double real = as_real(g, arguments[0]);
        return fabs(real) < ldexp(1, WIDE_BITS) ? wide_term((wide)real) : rounded_term(g, real);
    }

    bool compares = op >= EXACT_equal && op != NOT_EXACT;
    for (int i = 0; i < signature->count; i++) {
        if (arguments[i].is != TERM_WIDE_INT || strcmp(arguments[i].name, "seed") == 0)
            continue;
        if (works_in_floats(g, signature, arguments))
            arguments[i] = wide_as_real(g, arguments[i]);
        else if (works_in_uint64(g, signature, arguments))
            arguments[i] = wide_as_uint64(g, arguments[i]);
        /* It exceeds every value of the other operand, but the nearest float may not. */
        if (compares && arguments[i].is == TERM_WIDE_INT)
            arguments[i] = real_term(arguments[i].wide.nearest < 0 ? -INFINITY : INFINITY);
        arguments[i].name = signature->parameters[i].name;
    }
    return signature->op.lower(g, arguments);
}
