/* The gradients of reductions, running totals, transforms and matrix products. */
#include "server/compiler/arrays/linalg/factorisation.h"
#include "server/compiler/gradient/rules.h"

/* ---- Reductions and running totals ---- */

/* The product of all that comes before each element along the axis. */
static struct array product_before(struct lowering *g, struct array x, int axis)
{
    struct array one = weak_int(g, 1);
    x = extend(g, x, axis, -1, extent_of(x, axis), one, one);
    return along_lines(g, CALL(accumulate, .reducer = REDUCE_PROD), x, axis);
}

/* The product of all the other elements. Dividing the whole product would fail for zeros. */
static struct array product_of_others(struct lowering *g, struct array x, uint32_t axes)
{
    struct axes order = {0};
    int back[MAX_RANK];
    for (int reduced = 0; reduced < 2; reduced++)
        for (int axis = 0; axis < rank_of(x); axis++)
            if ((int)(axes >> axis & 1) == reduced) {
                back[axis] = order.count;
                axes_push(&order, axis);
            }
    struct array ordered = permute(g, x, order.axis);
    int64_t count = count_along(x, axes);
    struct array lines = reshape(g, ordered, SHAPE(size_of(x) / count, count));
    struct array after = reverse(g, product_before(g, reverse(g, lines, 1), 1), 1);
    lines = multiply(g, product_before(g, lines, 1), after);
    return permute(g, reshape(g, lines, shape_of(ordered)), back);
}

struct cotangent pull_reduction(struct lowering *g, struct value *value, int operand,
                                const struct cotangent *c)
{
    uint32_t axes = value->reduce.axes;
    struct array x = weak(value->operands[operand]), whole = cotangent_whole(g, c);
    struct array gradient = expand(g, whole, axes);
    bool masked = c->masked || whole.value != c->value;
    if (value->reduce.reducer == REDUCE_SUM)
        return cotangent_of(broadcast(g, gradient, shape_of(x)), masked);
    if (value->reduce.reducer == REDUCE_PROD)
        return cotangent_of(multiply(g, gradient, conjugate(g, product_of_others(g, x, axes))),
                            masked);

    /* Equal extremes share the gradient. Comparing with the stored extreme would not do: a kernel
     * that computes x again may round it differently. So the position is found as well. */
    struct array extreme = expand(g, weak(value), axes), position = weak_int(g, 0);
    for (int axis = 0; axis < rank_of(x); axis++)
        if (axes >> axis & 1)
            position = add(g, multiply(g, position, weak_int(g, extent_of(x, axis))),
                           along(g, iota(g, extent_of(x, axis)), axis, rank_of(x)));
    enum reducer finder = value->reduce.reducer == REDUCE_MIN ? REDUCE_ARGMIN : REDUCE_ARGMAX;
    struct array first = expand(g, reduce(g, finder, x, axes), axes);
    struct array chosen =
        apply(g, "logical_or", apply(g, "equal", x, extreme), apply(g, "equal", position, first));
    struct array share = divide(g, gradient, as_index(expand(g, sum(g, chosen, axes), axes)));
    return cotangent_of(where(g, chosen, share, weak_int(g, 0)), true);
}

ROUTINE_ADJOINT(cumsum_adjoint)
{
    struct array backwards = reverse(g, weak(result_gradients[0]), 1);
    operand_gradients[0] = reverse(g, along_lines(g, CALL(cumsum), backwards, 1), 1).value;
}

/* The s for which s[i] = terms[i] + factors[i] * s[i + 1] along axis 1, by recursive doubling. It
 * divides by nothing, so zeros do no harm. */
static struct array backward_recurrence(struct lowering *g, struct array terms,
                                        struct array factors)
{
    int64_t length = extent_of(terms, 1);
    for (int64_t span = 1; span < length; span *= 2) {
        terms = add(g, terms, multiply(g, factors, zero_extend(g, terms, 1, span, length)));
        factors = multiply(g, factors, zero_extend(g, factors, 1, span, length));
    }
    return terms;
}

ROUTINE_ADJOINT(accumulate_adjoint)
{
    struct array x = weak(call->operands[0]), gradient = weak(result_gradients[0]);
    int64_t length = extent_of(x, 1);
    struct array one = weak_int(g, 1),
                 before = extend(g, weak(results[0]), 1, -1, length, one, one);
    if (call->call->attributes.accumulate.reducer == REDUCE_PROD) {
        struct array next = conjugate(g, zero_extend(g, x, 1, 1, length));
        operand_gradients[0] =
            multiply(g, conjugate(g, before), backward_recurrence(g, gradient, next)).value;
        return;
    }
    /* A running extreme is the sample at which it last changed. */
    struct array changes = where(g, apply(g, "not_equal", weak(results[0]), before),
                                 along(g, iota(g, length), 1, 3), weak_int(g, 0));
    struct array places = along_lines(g, CALL(accumulate, .reducer = REDUCE_MAX), changes, 1);
    operand_gradients[0] = scatter_along(g, shape_of(x), 1, as_index(places), gradient).value;
}

/* ---- Transforms and products ---- */

/* The inverse of a real transform counts DC and Nyquist half, so it is not quite the adjoint. */
static struct array adjoint_transform(struct lowering *g, const struct value *fft, struct array x)
{
    int axis = fft->fft.axis;
    if (!fft->fft.real)
        return transform(g, x, axis, !fft->fft.inverse);
    int64_t length = value_fft_length(fft);
    struct array has_no_twin =
        along(g, is_own_mirror(g, fft_bins(g, length, true), length), axis, rank_of(x));
    if (!fft->fft.inverse)
        return half_real_inverse(g, where(g, has_no_twin, scale(g, x, 2), x), axis, length);
    x = real_transform(g, x, axis);
    return where(g, has_no_twin, scale(g, apply(g, "real", x), 0.5), x);
}

struct cotangent pull_fft(struct lowering *g, struct value *value, int operand,
                          const struct cotangent *c)
{
    /* Only the lines inside the support are transformed. */
    (void)operand;
    struct cotangent lines = *c, pulled = *c;
    struct array x = weak(c->value);
    int along_axis = value->fft.axis;
    for (int axis = 0; axis < rank_of(x); axis++) {
        struct range_along range = c->support[axis];
        if (axis == along_axis)
            continue;
        x = slice(g, x, axis, range.start, range.end - range.start);
        lines.support[axis] = (struct range_along){0, range.end - range.start};
    }
    lines.value = x.value;
    x = adjoint_transform(g, value, cotangent_whole(g, &lines));
    pulled.support[along_axis] = (struct range_along){0, extent_of(x, along_axis)};
    for (int axis = 0; axis < rank_of(x); axis++)
        x = stride(g, x, axis, -pulled.support[axis].start, 1,
                   value->operands[0]->shape.extent[axis], BOUNDARY_CLAMP);
    pulled.value = x.value;
    pulled.masked = false;
    return pulled;
}

struct cotangent pull_product(struct lowering *g, struct value *value, int operand,
                              const struct cotangent *c)
{
    struct array gradient = cotangent_whole(g, c);
    struct array other = adjoint(g, weak(value->operands[1 - operand]));
    struct array left = operand ? other : gradient, right = operand ? gradient : other;

    /* A matrix that a batch shares gets one product, over the batch too, as its first copy's. */
    int rank = rank_of(gradient);
    uint32_t shared = broadcast_axes(value->operands[operand]) & all_axes(gradient) >> 2;
    int kept = rank - __builtin_popcount(shared);
    left = merge_axes(g, left, shared | 1U << (rank - 1), kept - 1);
    right = merge_axes(g, right, shared | 1U << (rank - 2), kept - 2);
    return cotangent_of(expand(g, matmul(g, left, right, value->tf32), shared), false);
}
