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
    X(floor_divide) X(remainder) X(power) X(negative) X(positive) X(abs) X(invert) X(left_shift)   \
        X(right_shift) X(bitwise_and) X(bitwise_or) X(bitwise_xor) X(minimum) X(maximum) X(int)    \
            X(equal) X(not_equal) X(less) X(less_equal) X(greater) X(greater_equal)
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
    refuse(g,
           "this needs every digit of an integer of 2**127 or more; use a float, as in 10.0**40");
}

static struct term rounded_term(struct lowering *g, long double a)
{
    if (isinf(a))
        refuse(g, "the integer is too large, even for a float");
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

static struct term integer_result(struct lowering *g, enum exact_op op, struct integer x,
                                  struct integer y)
{
    if ((op == EXACT_left_shift || op == EXACT_right_shift) && y.nearest < 0)
        refuse(g, "a shift count must not be negative");
    if (!x.is_exact || !y.is_exact)
        return rounded_result(g, op, x.nearest, y.nearest);

    wide a = x.exact, b = y.exact;
    if (op >= EXACT_equal)
        return compared(op, (a > b) - (a < b));
    if (op == EXACT_divide)
        return real_term(b ? quotient(a, b) : (double)a * INFINITY);
    if (op == EXACT_power && b < 0)
        return real_term(pow((double)a, (double)b));
    bool overflows = false;
    wide result = calculate(op, a, b, &overflows);
    return overflows || magnitude(result) >> WIDE_BITS ? rounded_result(g, op, x.nearest, y.nearest)
                                                       : wide_term(result);
}

/* Whether x is a number known before the run. One that was given a dtype counts as an array. */
static bool is_plain_number(struct term *x)
{
    return !(x->is == TERM_ARRAY && x->stored) && resolve_number(x);
}

/* False unless the operands are all known integers, or some of them booleans. */
static bool read_integers(const struct term *arguments, int count, struct integer *operands)
{
    bool any_integer = false;
    for (int i = 0; i < count; i++) {
        struct term x = arguments[i];
        if (x.is == TERM_WIDE_INT) {
            operands[i] = (struct integer){x.wide.exact != 0, x.wide.exact, x.wide.nearest};
        } else if (is_plain_number(&x) && x.type <= SCALAR_INT) {
            int64_t value = number_convert(x.number, x.type, SCALAR_INT).i;
            operands[i] = (struct integer){true, value, (long double)value};
        } else {
            return false;
        }
        any_integer |= x.is == TERM_WIDE_INT || x.type == SCALAR_INT;
    }
    return any_integer;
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

struct term lower_with_integers(struct lowering *g, const struct signature *signature,
                                struct term *arguments)
{
    enum exact_op op = find_exact(signature->op.name);
    struct integer operands[] = {{.is_exact = true}, {.is_exact = true}};
    if (op != NOT_EXACT && read_integers(arguments, signature->count, operands))
        return integer_result(g, op, operands[0], operands[1]);

    if (op == EXACT_int && is_plain_number(&arguments[0]) && arguments[0].type == SCALAR_DOUBLE &&
        isfinite(arguments[0].number.d)) {
        double real = arguments[0].number.d;
        return fabs(real) < ldexp(1, WIDE_BITS) ? wide_term((wide)real) : rounded_term(g, real);
    }

    bool compares = op >= EXACT_equal && op != NOT_EXACT;
    for (int i = 0; i < signature->count; i++) {
        if (arguments[i].is != TERM_WIDE_INT || strcmp(arguments[i].name, "seed") == 0)
            continue;
        if (works_in_floats(g, signature, arguments))
            arguments[i] = wide_as_real(g, arguments[i]);
        else if (compares) /* it lies beyond every int64, but the nearest float may not */
            arguments[i] = real_term(arguments[i].wide.nearest < 0 ? -INFINITY : INFINITY);
        arguments[i].name = signature->parameters[i].name;
    }
    return signature->op.lower(g, arguments);
}
