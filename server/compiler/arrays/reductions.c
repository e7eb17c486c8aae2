/* Reductions along axes. */
#include "server/compiler/arrays/array.h"

#include <math.h>

uint32_t all_axes(struct array x)
{
    return (1U << rank_of(x)) - 1;
}

int64_t count_along(struct array x, uint32_t axes)
{
    struct shape shape = shape_without(shape_of(x), ~axes);
    return shape_count(&shape);
}

void require_order(struct lowering *g, struct array x)
{
    if (kind_of(x) == KIND_COMPLEX)
        refuse_as(g, ERROR_TYPE, "it takes no complex values; use abs or real first");
}

struct array unrolled_reduce(struct lowering *g, enum reducer reducer, struct array x, int axis)
{
    const char *function = (const char *[]){"add", "multiply", "minimum", "maximum"}[reducer];
    struct array result = select_at(g, x, axis, 0);
    for (int64_t i = 1; i < extent_of(x, axis); i++)
        result = apply(g, function, result, select_at(g, x, axis, i));
    return result;
}

struct array as_summand(struct lowering *g, struct array x)
{
    if (kind_of(x) >= KIND_REAL)
        return x;
    x = to_kind(g, x, KIND_INT);
    bool is_unsigned = dtypes[dtype_of(x)].kind == 'u';
    return is_weak(x) ? x : with_integer_dtype(x, is_unsigned ? DTYPE_UINT64 : DTYPE_INT64);
}

/* The extreme of complex values, or its position, in NumPy's order: the first with a NaN wins, and
 * otherwise the real parts decide, and then the imaginary parts. */
static struct array complex_extreme(struct lowering *g, enum reducer reducer, struct array x,
                                    uint32_t axes)
{
    bool greatest = reducer == REDUCE_MAX || reducer == REDUCE_ARGMAX;
    int last = rank_of(x) - __builtin_popcount(axes);
    uint32_t line = 1U << last;
    x = merge_axes(g, x, axes, last);
    struct array has_nan = apply(g, "isnan", x), leads = filled(g, KIND_BOOL, true, NO_AXES);
    struct array worst = weak_real(g, greatest ? -INFINITY : INFINITY);
    for (int i = 0; i < 2; i++) {
        struct array part = apply(g, i ? "imag" : "real", x);
        part = where(g, has_nan, weak_real(g, NAN), where(g, leads, part, worst));
        struct array best = reduce(g, greatest ? REDUCE_MAX : REDUCE_MIN, part, line);
        leads = apply(g, "logical_and", leads, apply(g, "equal", part, expand(g, best, line)));
    }
    struct array position = reduce(g, REDUCE_ARGMAX, apply(g, "logical_or", has_nan, leads), line);
    if (reducer >= REDUCE_ARGMIN)
        return position;
    return select_at(g, gather_along(g, x, last, as_index(expand(g, position, line))), last, 0);
}

struct array reduce(struct lowering *g, enum reducer reducer, struct array x, uint32_t axes)
{
    bool arithmetic = reducer <= REDUCE_PROD, finds_position = reducer >= REDUCE_ARGMIN;
    int64_t count = count_along(x, axes);
    if (!arithmetic && kind_of(x) == KIND_COMPLEX)
        return complex_extreme(g, reducer, x, axes);
    if (!arithmetic && count == 0)
        refuse(g, "there is nothing to choose from along an empty axis of shape %s", SHAPE_TEXT(x));
    x = arithmetic ? as_summand(g, x) : order_key(g, x);

    struct shape shape = shape_without(shape_of(x), axes);
    enum scalar type = finds_position ? SCALAR_INT : x.value->type;
    struct value *value;
    if (count == 0 || (count == 1 && finds_position))
        value = build_convert(g, filled(g, KIND_INT, reducer == REDUCE_PROD, &shape).value, type);
    else if (count == 1)
        value = build_reshape(g, x.value, &shape);
    else if (x.value->primitive == PRIM_TABLE && x.value->type == SCALAR_INT && rank_of(x) == 1 &&
             count <= MAX_RANK && !finds_position)
        /* This folds, so that prod(x.shape) can be a size. */
        value = unrolled_reduce(g, reducer, as_index(x), 0).value;
    else
        value = build_value(g, (struct value){.primitive = PRIM_REDUCE,
                                              .type = type,
                                              .shape = shape,
                                              OPERANDS(x.value),
                                              .reduce = {.reducer = reducer, .axes = axes}});

    struct array result = derive(value, &x, 1);
    if (finds_position)
        return with_integer_dtype(result, is_weak(x) ? DTYPE_NONE : DTYPE_INT64);
    return arithmetic ? result : order_key(g, result);
}

struct array sum(struct lowering *g, struct array x, uint32_t axes)
{
    return reduce(g, REDUCE_SUM, x, axes);
}

struct array sum_in_dtype(struct lowering *g, struct array x, uint32_t axes)
{
    struct array total = sum(g, x, axes);
    return kind_of(x) >= KIND_REAL || (is_weak(x) && kind_of(x) == KIND_INT)
               ? total
               : to_dtype(g, total, dtype_of(x));
}

struct value *count_true(struct lowering *g, struct array x)
{
    return sum(g, x, all_axes(x)).value;
}

void require_none(struct lowering *g, struct array faults, struct array subject, const char *what)
{
    if (!value_is_known(faults.value))
        add_check(g, subject.value, count_true(g, faults), true, what);
    else if (size_of(faults) > 0 && known_true(g, faults))
        refuse(g, "some %s", what);
}
