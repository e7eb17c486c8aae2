/* The FFTs along one axis, on which all the Fourier ops are built. */
#include "server/compiler/arrays/array.h"

struct array fft_bins(struct lowering *g, int64_t length, bool half)
{
    if (half)
        return iota(g, length / 2 + 1);
    struct array bins = iota(g, length);
    return where(g, apply(g, "less", bins, weak_int(g, (length + 1) / 2)), bins,
                 subtract(g, bins, weak_int(g, length)));
}

struct array is_own_mirror(struct lowering *g, struct array bins, int64_t length)
{
    return apply(g, "logical_or", apply(g, "equal", bins, weak_int(g, 0)),
                 apply(g, "equal", bins, weak_int(g, length % 2 ? 0 : length / 2)));
}

enum { SHORT_SUM = 16, SEARCH_DEPTH = 6 };

/* Whether the value is made, within `depth` steps, from a view that repeats elements, as frames do.
 */
static bool reads_overlaps(const struct value *value, int depth)
{
    if (value->primitive == PRIM_VIEW)
        for (int axis = 0; axis < value->operands[0]->shape.rank; axis++) {
            int moving = 0;
            for (int own = 0; own < value->shape.rank; own++)
                moving += value->view[axis].step[own] != 0;
            if (moving > 1)
                return shape_count(&value->shape) > shape_count(&value->operands[0]->shape);
        }
    bool passes = value->primitive == PRIM_POINTWISE || value->primitive == PRIM_CONVERT ||
                  value->primitive == PRIM_VIEW || value->primitive == PRIM_RESHAPE;
    for (int i = 0; passes && depth > 0 && i < value->operand_count; i++)
        if (reads_overlaps(value->operands[i], depth - 1))
            return true;
    return false;
}

/* A reduction ends its kernel. Unrolled into additions, a short sum over overlapping frames, which
 * is a polyphase filter, fuses with the transform that follows it. */
static struct value *unroll_filters(struct lowering *g, struct value *value, int depth)
{
    if (depth > 0 && (value->primitive == PRIM_POINTWISE || value->primitive == PRIM_CONVERT)) {
        struct value draft = *value;
        draft.operands = arena_new(g->arena, struct value *, value->operand_count);
        for (int i = 0; i < value->operand_count; i++)
            draft.operands[i] = unroll_filters(g, value->operands[i], depth - 1);
        return build_value(g, draft);
    }
    if (value->primitive != PRIM_REDUCE || value->reduce.reducer != REDUCE_SUM ||
        __builtin_popcount(value->reduce.axes) != 1)
        return value;
    struct array terms = weak(value->operands[0]);
    int axis = __builtin_ctz(value->reduce.axes);
    bool unrolls = extent_of(terms, axis) <= SHORT_SUM && reads_overlaps(terms.value, SEARCH_DEPTH);
    return unrolls ? unrolled_reduce(g, REDUCE_SUM, terms, axis).value : value;
}

struct array transform(struct lowering *g, struct array x, int axis, bool inverse)
{
    match_precision(g, &x, 1);
    x = to_kind(g, x, KIND_COMPLEX);
    x.value = unroll_filters(g, x.value, 3);
    if (extent_of(x, axis) > 1)
        x.value = build_value(g, (struct value){.primitive = PRIM_FFT,
                                                .type = x.value->type,
                                                .shape = *shape_of(x),
                                                OPERANDS(x.value),
                                                .fft = {.axis = axis, .inverse = inverse}});
    return x;
}

/* `model` with another value: a real transform of x, whose result has that extent on the axis. */
static struct array with_real_fft(struct lowering *g, struct array model, struct value *x, int axis,
                                  int64_t extent)
{
    struct value fft = {.primitive = PRIM_FFT,
                        .type = model.value->type,
                        .shape = x->shape,
                        OPERANDS(x),
                        .fft = {axis, .inverse = kind_of(model) == KIND_REAL, .real = true}};
    fft.shape.extent[axis] = extent;
    model.value = build_value(g, fft);
    model.timing = NULL;
    return model;
}

struct array real_transform(struct lowering *g, struct array x, int axis)
{
    match_precision(g, &x, 1);
    x = to_kind(g, x, KIND_REAL);
    struct array bins = to_kind(g, x, KIND_COMPLEX);
    int64_t length = extent_of(x, axis);
    return length == 1
               ? bins
               : with_real_fft(g, bins, unroll_filters(g, x.value, 2), axis, length / 2 + 1);
}

struct array half_real_inverse(struct lowering *g, struct array x, int axis, int64_t length)
{
    match_precision(g, &x, 1);
    x = to_kind(g, x, KIND_COMPLEX);
    struct array samples = apply(g, "real", x);
    return length == 1 ? scale(g, samples, 0.5) : with_real_fft(g, samples, x.value, axis, length);
}
