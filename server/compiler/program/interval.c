#include "server/compiler/program/interval.h"

#include <math.h>
#include <string.h>

#include "server/compiler/program/arithmetic.h"

enum { MAX_VISITS = 64 };

typedef struct interval bound_rule(const struct interval *x);

/* The least interval that holds the numbers. If one of them wraps, the result could be anything. */
static struct interval hull(const __int128 *numbers, int count)
{
    struct interval x = {INT64_MAX, INT64_MIN};
    for (int i = 0; i < count; i++) {
        if (numbers[i] < INT64_MIN || numbers[i] > INT64_MAX)
            return ANY_NUMBER;
        x = (struct interval){least(x.low, (int64_t)numbers[i]), most(x.high, (int64_t)numbers[i])};
    }
    return x;
}

static struct interval of_add(const struct interval *x)
{
    return hull((__int128[]){(__int128)x[0].low + x[1].low, (__int128)x[0].high + x[1].high}, 2);
}

static struct interval of_subtract(const struct interval *x)
{
    return hull((__int128[]){(__int128)x[0].low - x[1].high, (__int128)x[0].high - x[1].low}, 2);
}

static struct interval of_multiply(const struct interval *x)
{
    __int128 low = x[0].low, high = x[0].high;
    return hull((__int128[]){low * x[1].low, low * x[1].high, high * x[1].low, high * x[1].high},
                4);
}

static struct interval of_remainder(const struct interval *x)
{
    return x[1].low > 0 ? (struct interval){0, x[1].high - 1} : ANY_NUMBER;
}

static struct interval of_floor_divide(const struct interval *x)
{
    return x[0].low >= 0 && x[1].low > 0
               ? (struct interval){x[0].low / x[1].high, x[0].high / x[1].low}
               : ANY_NUMBER;
}

static struct interval of_bitwise_and(const struct interval *x)
{
    const struct interval *mask = &x[x[1].low >= 0];
    return mask->low >= 0 ? (struct interval){0, mask->high} : ANY_NUMBER;
}

static struct interval of_minimum(const struct interval *x)
{
    return (struct interval){least(x[0].low, x[1].low), least(x[0].high, x[1].high)};
}

static struct interval of_maximum(const struct interval *x)
{
    return (struct interval){most(x[0].low, x[1].low), most(x[0].high, x[1].high)};
}

static struct interval of_clip(const struct interval *x)
{
    return of_minimum((struct interval[]){of_maximum(x), x[2]});
}

static struct interval of_where(const struct interval *x)
{
    return (struct interval){least(x[1].low, x[2].low), most(x[1].high, x[2].high)};
}

static struct interval of_rounding(const struct interval *x)
{
    return x[0];
}

static bound_rule *find_rule(const struct pointwise_form *form)
{
    static const struct {
        const char *name;
        bound_rule *rule;
        bool takes_reals;
    } rules[] = {
        {"add", of_add, false},
        {"subtract", of_subtract, false},
        {"multiply", of_multiply, false},
        {"remainder", of_remainder, false},
        {"floor_divide", of_floor_divide, false},
        {"bitwise_and", of_bitwise_and, false},
        {"minimum", of_minimum, true},
        {"maximum", of_maximum, true},
        {"clip", of_clip, true},
        {"where", of_where, true},
        {"floor", of_rounding, true},
        {"ceil", of_rounding, true},
        {"rint", of_rounding, true},
        {"trunc", of_rounding, true},
    };
    bool is_real = form->result == SCALAR_FLOAT || form->result == SCALAR_DOUBLE;
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++)
        if ((form->result == SCALAR_INT || (is_real && rules[i].takes_reals)) &&
            strcmp(form->name, rules[i].name) == 0)
            return rules[i].rule;
    return NULL;
}

bool form_keeps_bounds(const struct pointwise_form *form)
{
    return find_rule(form);
}

struct interval interval_of_form(const struct pointwise_form *form, const struct interval *operands)
{
    bound_rule *rule = find_rule(form);
    return rule ? rule(operands) : ANY_NUMBER;
}

struct interval interval_of_dtype(enum dtype dtype)
{
    if (dtype_scalar(dtype) != SCALAR_INT || dtypes[dtype].size == sizeof(int64_t))
        return ANY_NUMBER;
    int64_t count = INT64_C(1) << 8 * dtypes[dtype].size;
    int64_t low = dtypes[dtype].kind == 'u' ? 0 : -count / 2;
    return (struct interval){low, low + count - 1};
}

static struct interval interval_of_constant(const struct value *value)
{
    if (value->type == SCALAR_INT)
        return (struct interval){value->constant.i, value->constant.i};
    double number = number_convert(value->constant, value->type, SCALAR_DOUBLE).d;
    return fabs(number) < 0x1p53 ? (struct interval){(int64_t)floor(number), (int64_t)ceil(number)}
                                 : ANY_NUMBER;
}

static struct interval visit(const struct value *value, int *visits)
{
    struct interval stored = interval_of_dtype(value->dtype), x[POINTWISE_MAX_OPERANDS] = {0};
    if (value->primitive == PRIM_CONSTANT)
        return interval_of_constant(value);
    if (value->primitive == PRIM_IOTA)
        return (struct interval){0, value->shape.extent[0] - 1};
    if (value->primitive == PRIM_REDUCE && value->reduce.reducer >= REDUCE_ARGMIN)
        return (struct interval){
            0, shape_count(&value->operands[0]->shape) / shape_count(&value->shape) - 1};
    if (++*visits > MAX_VISITS)
        return stored;
    if (value_moves_elements(value))
        return visit(value->operands[0], visits);
    if (value->primitive == PRIM_POINTWISE && form_keeps_bounds(value->form)) {
        for (int i = 0; i < value->operand_count; i++)
            x[i] = value->form->operands[i] == SCALAR_BOOL ? ANY_NUMBER
                                                           : visit(value->operands[i], visits);
        return interval_of_form(value->form, x);
    }
    if (value->type != SCALAR_INT ||
        (value->primitive != PRIM_CONVERT && value->primitive != PRIM_ROUND))
        return stored;
    enum scalar from = value->operands[0]->type;
    *x = from == SCALAR_BOOL ? (struct interval){0, 1} : visit(value->operands[0], visits);
    if (from != SCALAR_INT) /* NaN becomes 0 */
        *x = (struct interval){least(x->low, 0), most(x->high, 0)};
    return interval_is_within(*x, stored.low, stored.high) ? *x : stored;
}

struct interval interval_of_value(const struct value *value)
{
    return visit(value, &(int){0});
}
