/* The gradients of pointwise functions: reads the formulas of derivatives.def. */
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "server/compiler/gradient/rules.h"
#include "server/compiler/program/arithmetic.h"

static const struct derivative {
    const char *function;
    const char *formulas[POINTWISE_MAX_OPERANDS]; /* none if it is stepwise */
    bool chooses;
} derivatives[] = {
#define GRADIENT(function, ...) {#function, {__VA_ARGS__}, false},
#define CHOICE(function, ...) {#function, {__VA_ARGS__}, true},
#define STEPWISE(function) {#function, {NULL}, false},
#include "server/compiler/gradient/derivatives.def"
};

static const struct derivative *derivative_of(const struct value *value)
{
    for (size_t i = 0; i < sizeof derivatives / sizeof *derivatives; i++)
        if (value_is(value, derivatives[i].function))
            return &derivatives[i];
    return NULL;
}

bool is_stepwise(const struct value *value, int operand)
{
    if (value->primitive != PRIM_POINTWISE)
        return false;
    if (value_is(value, "sign") || value_is(value, "angle"))
        return scalar_kind(value->operands[0]->type) != KIND_COMPLEX;
    const struct derivative *derivative = derivative_of(value);
    const char *formula = derivative ? derivative->formulas[operand] : NULL;
    return derivative && (!derivative->formulas[0] || (formula && strcmp(formula, "0") == 0));
}

/* ---- The Bessel function of order 1, which only derivatives need ---- */

/* I1(x) exp(-|x|), in double: by its power series, and further out by its asymptotic one. */
static struct array scaled_bessel_i1(struct lowering *g, struct array given)
{
    enum { SERIES_LIMIT = 20, SERIES_TERMS = 36, ASYMPTOTIC_TERMS = 24 };
    struct array x = weak(build_convert(g, given.value, SCALAR_DOUBLE)), size = apply(g, "abs", x);
    struct array one = weak_real(g, 1), near = one, far = one;
    for (int k = SERIES_TERMS; k > 0; k--)
        near = add(g, one, multiply(g, near, scale(g, apply(g, "square", x), 0.25 / k / (k + 1))));
    for (int k = ASYMPTOTIC_TERMS; k > 0; k--) {
        double ratio = ((2 * k - 1) * (2 * k - 1) - 4) / (8.0 * k);
        far = add(g, one, multiply(g, far, scale(g, apply(g, "reciprocal", size), ratio)));
    }
    near = multiply(g, multiply(g, near, scale(g, x, 0.5)), apply(g, "exp", scale(g, size, -1)));
    far = apply(g, "copysign", multiply(g, far, apply(g, "rsqrt", scale(g, size, 2 * M_PI))), x);
    struct array both = where(g, apply(g, "less", size, weak_real(g, SERIES_LIMIT)), near, far);
    return weak(conformed(g, both, given.value));
}

/* ---- Formulas ---- */

struct formula_reader {
    struct lowering *g;
    const char *next;
    struct value *result, *gradient;
};

static bool accept(struct formula_reader *reader, char symbol)
{
    reader->next += strspn(reader->next, " ");
    bool found = *reader->next == symbol;
    reader->next += found;
    return found;
}

static struct array read_sum(struct formula_reader *reader);

static struct array read_call(struct formula_reader *reader, const char *name)
{
    struct lowering *g = reader->g;
    struct array operands[POINTWISE_MAX_OPERANDS];
    int count = 0;
    do
        operands[count++] = read_sum(reader);
    while (accept(reader, ','));
    accept(reader, ')');
    if (strcmp(name, "i1e") == 0)
        return scaled_bessel_i1(g, operands[0]);
    if (strcmp(name, "conj") == 0)
        return value_conjugates(operands->value) ? weak(operands->value->operands[0])
                                                 : conjugate(g, operands[0]);
    const struct pointwise *row = pointwise_find(name);
    for (int i = 0; i < count; i++)
        if (row->forms[row->form_count - 1].operands[i] == SCALAR_BOOL)
            operands[i] = to_kind(g, operands[i], KIND_BOOL);
    return apply_all(g, name, operands, count);
}

static struct array read_factor(struct formula_reader *reader)
{
    struct lowering *g = reader->g;
    if (accept(reader, '-'))
        return apply(g, "negative", read_factor(reader));
    if (accept(reader, '(')) {
        struct array inner = read_sum(reader);
        accept(reader, ')');
        return inner;
    }
    if (isdigit((unsigned char)*reader->next))
        return weak_real(g, strtod(reader->next, (char **)&reader->next));

    char name[16] = {0};
    for (int i = 0; isalnum((unsigned char)*reader->next) || *reader->next == '_'; i++)
        name[i] = *reader->next++;
    if (accept(reader, '('))
        return read_call(reader, name);
    if (strcmp(name, "pi") == 0)
        return weak_real(g, M_PI);
    assert(strchr("grxyz", *name));
    return weak(*name == 'g'   ? reader->gradient
                : *name == 'r' ? reader->result
                               : reader->result->operands[*name - 'x']);
}

static struct array read_product(struct formula_reader *reader)
{
    struct array product = read_factor(reader);
    for (bool divides; (divides = accept(reader, '/')) || accept(reader, '*');) {
        struct array factor = read_factor(reader);
        product = divides                             ? divide(reader->g, product, factor)
                  : value_is_number(product.value, 1) ? factor
                                                      : multiply(reader->g, product, factor);
    }
    return product;
}

static struct array read_sum(struct formula_reader *reader)
{
    struct array total = read_product(reader);
    for (bool adds; (adds = accept(reader, '+')) || accept(reader, '-');)
        total = (adds ? add : subtract)(reader->g, total, read_product(reader));
    return total;
}

/* ---- Padding and joining ---- */

/* The axis of the view along which it reads all of its source's axis `from`, in order, or -1. */
static int axis_through(const struct value *view, int from)
{
    int found = -1;
    if (from < 0 || view->view[from].start || view->view[from].boundary != BOUNDARY_NEVER)
        return -1;
    for (int axis = 0; axis < view->shape.rank; axis++) {
        int64_t step = view->view[from].step[axis];
        if (step && (step != 1 || found >= 0))
            return -1;
        found = step ? axis : found;
    }
    return found;
}

/* The axis whose index the value is, or -1. */
static int index_axis(const struct value *value)
{
    if (value->primitive == PRIM_VIEW)
        return axis_through(value, index_axis(value->operands[0]));
    return value->primitive == PRIM_IOTA ? 0 : -1;
}

/* If the condition is that the index along some axis is in a range, narrows *range to that, and
 * returns the axis. Otherwise -1. */
static int range_axis(const struct value *condition, struct range_along *range)
{
    if (condition->primitive == PRIM_VIEW)
        return axis_through(condition, range_axis(condition->operands[0], range));
    bool is_end = value_is(condition, "less");
    if (value_is(condition, "logical_and") && value_is(condition->operands[1], "less") &&
        value_is(condition->operands[0], "greater_equal")) {
        int axis = range_axis(condition->operands[0], range);
        return axis == range_axis(condition->operands[1], range) ? axis : -1;
    }
    if ((!is_end && !value_is(condition, "greater_equal")) ||
        condition->operands[1]->primitive != PRIM_CONSTANT)
        return -1;
    *(is_end ? &range->end : &range->start) = condition->operands[1]->constant.i;
    return index_axis(condition->operands[0]);
}

/* For an operand of `where`. False unless the condition leaves it one range of indices. */
static bool narrow_support(const struct value *where, int operand, struct cotangent *c)
{
    struct range_along taken = {0, INT64_MAX};
    int axis = range_axis(where->operands[0], &taken);
    if (axis < 0 || (operand == 2 && taken.start > 0 && taken.end < INT64_MAX))
        return false;
    if (operand == 2)
        taken = taken.start > 0 ? (struct range_along){0, taken.start}
                                : (struct range_along){taken.end, INT64_MAX};
    struct range_along *own = &c->support[axis];
    *own = (struct range_along){most(own->start, taken.start), least(own->end, taken.end)};
    c->value = own->start < own->end ? c->value : NULL;
    return true;
}

/* Whether it is where(w != 0, x * w, 0), by which filters skip a NaN under a weight of zero. That
 * weight has a gradient all the same. */
static bool skips_zero_factor(const struct value *where)
{
    struct value *const *test = where->operands[0]->operands, *product = where->operands[1];
    return value_is(where->operands[0], "not_equal") && value_is(product, "multiply") &&
           product->operands[1] == test[0] && value_is_number(test[1], 0) &&
           value_is_number(where->operands[2], 0);
}

/* ---- The rule ---- */

struct cotangent pull_pointwise(struct lowering *g, struct value *value, int operand,
                                const struct cotangent *c)
{
    const struct derivative *derivative = derivative_of(value);
    if (!derivative)
        refuse_gradient(g, value);
    const char *formula = derivative->formulas[operand];
    struct cotangent pulled = *c;
    if (strcmp(formula, "0") == 0)
        return (struct cotangent){0};

    if (value_is(value, "where") &&
        (skips_zero_factor(value) || narrow_support(value, operand, &pulled)))
        return pulled;

    struct array x = read_sum(&(struct formula_reader){g, formula, value, c->value});
    if (c->masked && strpbrk(formula, "*/")) {
        struct array unused = apply(g, "equal", weak(c->value), weak_int(g, 0));
        x = where(g, apply(g, "logical_and", unused, apply(g, "isnan", x)), weak_int(g, 0), x);
    }
    pulled.value = x.value;
    pulled.masked |= derivative->chooses;
    return pulled;
}
