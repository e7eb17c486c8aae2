/* Pointwise arithmetic. */
#include "server/compiler/arrays/array.h"

#include <assert.h>
#include <limits.h>

#include "server/compiler/arrays/dtypes/integer_math.h"
#include "server/compiler/arrays/dtypes/promotion.h"

struct array weak_int(struct lowering *g, int64_t number)
{
    return weak(build_constant(g, SCALAR_INT, (union number){.i = number}, NO_AXES));
}

struct array weak_real(struct lowering *g, double number)
{
    return filled(g, KIND_REAL, number, NO_AXES);
}

struct array filled(struct lowering *g, enum kind kind, double number, const struct shape *shape)
{
    enum scalar type = kind_scalar(kind, false);
    union number converted = number_convert((union number){.d = number}, SCALAR_DOUBLE, type);
    return weak(build_constant(g, type, converted, shape));
}

struct array iota(struct lowering *g, int64_t count)
{
    return weak(build_value(
        g, (struct value){.primitive = PRIM_IOTA, .type = SCALAR_INT, .shape = {1, {count}}}));
}

static bool has_precision(enum scalar type, bool single)
{
    return type == kind_scalar(scalar_kind(type), single);
}

/* By how many kinds, in all, the operands must be promoted to fit the form. INT_MAX if they
 * cannot. */
static int promotion_steps(const struct pointwise_form *form, const struct array *operands,
                           bool single)
{
    int steps = 0;
    for (int i = 0; i < form->arity; i++) {
        enum kind kind = scalar_kind(form->operands[i]);
        if (kind < kind_of(operands[i]) || !has_precision(form->operands[i], single))
            return INT_MAX;
        steps += (int)kind - (int)kind_of(operands[i]);
    }
    return has_precision(form->result, single) ? steps : INT_MAX;
}

static const struct pointwise_form *choose_form(struct lowering *g, const struct pointwise *row,
                                                const struct array *operands, bool single)
{
    const struct pointwise_form *best = NULL;
    int least = INT_MAX;
    for (int i = 0; i < row->form_count; i++) {
        int steps = promotion_steps(&row->forms[i], operands, single);
        if (steps < least) {
            least = steps;
            best = &row->forms[i];
        }
    }
    if (best)
        return best;

    if (scalar_kind(row->forms[row->form_count - 1].operands[0]) < KIND_REAL)
        refuse_as(g, ERROR_TYPE, "%s takes only integers and booleans", row->name);
    refuse_as(g, ERROR_TYPE, "%s takes no complex values; use abs or real first", row->name);
}

/* Copies the operands that promote with each other, which a condition or the exponent of ldexp
 * does not. Returns their number. */
static int promoted_operands(const struct pointwise *row, const struct array *operands,
                             struct array *promoted)
{
    const struct pointwise_form *widest = &row->forms[row->form_count - 1];
    int count = 0;
    for (int i = 0; i < widest->arity; i++)
        if (scalar_kind(widest->operands[i]) >= KIND_REAL ||
            scalar_kind(widest->result) < KIND_REAL)
            promoted[count++] = operands[i];
    return count;
}

/* Whether NumPy computes the function of integers in float64, however narrow they are. */
static bool takes_integers_as_double(const char *function)
{
    return strcmp(function, "divide") == 0 || strcmp(function, "sinc") == 0 ||
           strcmp(function, "i0") == 0 || strcmp(function, "isclose") == 0;
}

/* A weak float is compared with float16 as the nearest float16, so that x == 0.1 can be true. */
static struct value *as_comparand(struct lowering *g, struct array x, int bits)
{
    if (bits != 16 || !is_weak(x) || kind_of(x) == KIND_COMPLEX)
        return x.value;
    struct output rounded = store(g, x, DTYPE_FLOAT16, false);
    return reload(g, &rounded).value;
}

struct array apply_all(struct lowering *g, const char *function, const struct array *operands,
                       int count)
{
    const struct pointwise *row = pointwise_find(function);
    assert(row && row->forms[0].arity == count);
    struct array promoted[POINTWISE_MAX_OPERANDS], widened[POINTWISE_MAX_OPERANDS];
    int promoted_count = promoted_operands(row, operands, promoted);
    struct precision precision =
        common_precision(g, promoted, promoted_count, takes_integers_as_double(function));
    const struct pointwise_form *form = choose_form(g, row, operands, precision.single);

    bool whole = form->operands[count - 1] == SCALAR_INT && scalar_kind(form->result) < KIND_REAL;
    enum dtype dtype = whole ? common_integer(promoted, promoted_count) : DTYPE_NONE;
    dtype = dtype == DTYPE_BOOL ? DTYPE_INT8 : dtype;
    if (dtype == DTYPE_FLOAT64 && form->result == SCALAR_INT) { /* uint64 with a signed dtype */
        for (int i = 0; i < count; i++)
            widened[i] =
                form->operands[i] == SCALAR_INT ? to_kind(g, operands[i], KIND_REAL) : operands[i];
        return apply_all(g, function, widened, count);
    }

    struct shape shape = {0};
    for (int i = 0; i < count; i++)
        shape = broadcast_shapes(g, &shape, shape_of(operands[i]));
    struct value *values[POINTWISE_MAX_OPERANDS];
    for (int i = 0; i < count; i++) {
        struct array x = operands[i];
        if (form->result == SCALAR_INT)
            require_fit(g, x, dtype);
        if (form->result == SCALAR_BOOL && count == 2 && form->operands[i] == SCALAR_FLOAT)
            x.value = as_comparand(g, x, precision.bits);
        values[i] = broadcast(g, convert(g, x, form->operands[i]), &shape).value;
    }
    struct array result = derive(whole ? integer_function(g, form, values, operands, dtype)
                                       : build_pointwise(g, form, values),
                                 operands, count);
    if (kind_of(result) >= KIND_REAL)
        return with_precision(result, &precision);
    return whole && form->result == SCALAR_INT ? with_integer_dtype(result, dtype) : result;
}

bool known_true(struct lowering *g, struct array condition)
{
    return value_is_known(condition.value) && build_pinned(g, condition.value)->constant.b;
}

bool known_false(struct lowering *g, struct array condition)
{
    return value_is_known(condition.value) && !build_pinned(g, condition.value)->constant.b;
}

struct array add(struct lowering *g, struct array a, struct array b)
{
    return apply(g, "add", a, b);
}

struct array subtract(struct lowering *g, struct array a, struct array b)
{
    return apply(g, "subtract", a, b);
}

struct array multiply(struct lowering *g, struct array a, struct array b)
{
    return apply(g, "multiply", a, b);
}

struct array divide(struct lowering *g, struct array a, struct array b)
{
    return apply(g, "divide", a, b);
}

struct array where(struct lowering *g, struct array condition, struct array a, struct array b)
{
    return apply(g, "where", to_kind(g, condition, KIND_BOOL), a, b);
}

struct array conjugate(struct lowering *g, struct array x)
{
    return kind_of(x) == KIND_COMPLEX ? apply(g, "conj", x) : x;
}

struct array squared_magnitude(struct lowering *g, struct array x)
{
    return kind_of(x) == KIND_COMPLEX ? apply(g, "abs2", x) : multiply(g, x, x);
}

struct array scale(struct lowering *g, struct array x, double factor)
{
    return factor == 1 ? x : multiply(g, x, weak_real(g, factor));
}
