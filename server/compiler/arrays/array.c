/* Promotion, and pointwise arithmetic. */
#include "server/compiler/arrays/array.h"

#include <assert.h>
#include <limits.h>

struct array weak(struct value *value)
{
    return (struct array){.value = value};
}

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

struct array derive(struct value *value, const struct array *sources, int count)
{
    struct array result = {.value = value};
    for (int i = 0; i < count; i++) {
        const struct array *source = &sources[i];
        if (scalar_kind(value->type) >= KIND_REAL) {
            result.origin |= source->origin;
            result.widener = result.widener ? result.widener : source->widener;
        }
        if (source->rate.samples > result.rate.samples) {
            result.rate = source->rate;
            result.rate.axis += value->shape.rank - rank_of(*source);
        }
    }
    return result;
}

static struct array convert(struct lowering *g, struct array x, enum scalar type)
{
    return derive(build_convert(g, x.value, type), &x, 1);
}

struct array to_kind(struct lowering *g, struct array x, enum kind kind)
{
    return convert(g, x, kind_scalar(kind, scalar_is_single(x.value->type)));
}

/* Whether these promote to single precision: when some are strong, and all of those are single. */
static bool promote_to_single(struct lowering *g, const struct array *arrays, int count)
{
    bool single = false, strong_double = false, is_complex = false;
    const char *widener = NULL;
    for (int i = 0; i < count; i++) {
        is_complex |= kind_of(arrays[i]) == KIND_COMPLEX;
        if (scalar_is_single(arrays[i].value->type)) {
            single = true;
        } else if (arrays[i].origin) {
            strong_double = true;
            widener = widener ? widener : arrays[i].widener;
        }
    }
    if (single && is_complex && widener)
        warn(g,
             "input '%.64s' has double precision, and widens the rest to 128 bits (complex128); "
             "narrow it with astype to avoid that",
             widener);
    return single && !strong_double;
}

void promote(struct lowering *g, enum kind least, struct array *arrays, int count)
{
    for (int i = 0; i < count; i++)
        least = kind_of(arrays[i]) > least ? kind_of(arrays[i]) : least;
    enum scalar type = kind_scalar(least, promote_to_single(g, arrays, count));
    for (int i = 0; i < count; i++)
        arrays[i] = convert(g, arrays[i], type);
}

struct array in_dtype_of(struct lowering *g, struct array x, struct array model)
{
    x = convert(g, x, model.value->type);
    x.origin = model.origin;
    x.widener = model.widener;
    return x;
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
                                                const struct array *operands, int count)
{
    bool single = promote_to_single(g, operands, count);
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

struct array apply_all(struct lowering *g, const char *function, const struct array *operands,
                       int count)
{
    const struct pointwise *row = pointwise_find(function);
    assert(row && row->forms[0].arity == count);
    const struct pointwise_form *form = choose_form(g, row, operands, count);

    struct shape shape = {0};
    for (int i = 0; i < count; i++)
        shape = broadcast_shapes(g, &shape, shape_of(operands[i]));
    struct value *values[POINTWISE_MAX_OPERANDS];
    for (int i = 0; i < count; i++)
        values[i] = broadcast(g, convert(g, operands[i], form->operands[i]), &shape).value;
    return derive(build_pointwise(g, form, values), operands, count);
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
