/* The gradients of what moves elements by indices that only a run knows: gathers, updates, scatters
 * and sorts. */
#include "server/compiler/arrays/order.h"
#include "server/compiler/arrays/update.h"
#include "server/compiler/gradient/rules.h"

/* ---- Gathers ---- */

struct cotangent pull_slice(struct lowering *g, struct value *value, int operand,
                            const struct cotangent *c)
{
    const struct shape *source = &value->operands[operand]->shape;
    int64_t extent = source->extent[value->axis], slack = extent - value->shape.extent[value->axis];
    struct array padded =
        zero_extend(g, cotangent_whole(g, c), value->axis, -slack, extent + slack);
    struct array start = subtract(g, weak_int(g, slack), weak(value->operands[1]));
    return cotangent_of(weak(build_value(g, (struct value){.primitive = PRIM_SLICE,
                                                           .type = value->type,
                                                           .shape = *source,
                                                           OPERANDS(padded.value, start.value),
                                                           .axis = value->axis})),
                        true);
}

/* An axis of extent 1 in `shape` sums the values along it. Axes along which the indices do not
 * change stay together as rows, so that there are fewer indices to sort. */
struct array scatter_along(struct lowering *g, const struct shape *shape, int axis,
                           struct array indices, struct array values)
{
    uint32_t steady = broadcast_axes(indices.value);
    struct axes order = {0}, columns = {0};
    for (int i = 0; i < shape->rank; i++) {
        bool is_column = i != axis && steady >> i & 1 && shape->extent[i] == extent_of(values, i);
        axes_push(is_column ? &columns : &order, i);
        if (is_column)
            indices = slice(g, indices, i, 0, 1);
    }
    struct array rows = filled(g, KIND_INT, 0, shape_of(indices));
    for (int i = 0; i < order.count; i++) {
        int own = order.axis[i];
        struct array index = along(g, iota(g, shape->extent[own]), own, shape->rank);
        rows = add(g, multiply(g, rows, weak_int(g, shape->extent[own])),
                   own == axis ? indices : index);
    }
    for (int i = 0; i < columns.count; i++)
        axes_push(&order, columns.axis[i]);

    struct shape ordered = *shape;
    int back[MAX_RANK];
    for (int i = 0; i < shape->rank; i++) {
        ordered.extent[i] = shape->extent[order.axis[i]];
        back[order.axis[i]] = i;
    }
    int64_t width = count_along(values, columns.mask);
    struct value *zeros = build_constant(g, values.value->type, (union number){0},
                                         SHAPE(shape_count(shape) / width, width));
    values = reshape(g, permute(g, values, order.axis), SHAPE(size_of(rows), width));
    struct array sums = add_rows(g, weak(zeros), flatten(g, rows), values);
    return permute(g, reshape(g, sums, &ordered), back);
}

struct cotangent pull_gather(struct lowering *g, struct value *value, int operand,
                             const struct cotangent *c)
{
    /* The copies in a broadcast source are one element, so the first gets the gradient of all. */
    const struct value *source = value->operands[operand];
    struct shape distinct = source->shape;
    for (int axis = 0; axis < distinct.rank; axis++)
        if (broadcast_axes(source) >> axis & 1)
            distinct.extent[axis] = 1;

    struct array indices = weak(value->operands[1]);
    for (int axis = 0; axis < distinct.rank; axis++)
        if (broadcast_axes(value->operands[1]) >> axis & 1)
            indices = slice(g, indices, axis, 0, 1);
    indices =
        apply(g, "clip", indices, weak_int(g, 0), weak_int(g, distinct.extent[value->axis] - 1));
    return cotangent_of(scatter_along(g, &distinct, value->axis,
                                      broadcast(g, indices, &value->shape), cotangent_whole(g, c)),
                        true);
}

/* ---- Updates ---- */

static struct array by_patch(struct lowering *g, const struct value *update, struct array gradient)
{
    const struct shape *shape = &update->operands[UPDATE_PATCH]->shape;
    struct view view = {*shape, {*update->view}};
    if (update->operand_count <= UPDATE_SHIFT)
        return take_view(g, flatten(g, gradient), &view);

    struct array shift = weak(update->operands[UPDATE_SHIFT]);
    struct array positions = add(g, shift, weak_int(g, update->view->start));
    for (int axis = 0; axis < shape->rank; axis++) {
        struct array index = along(g, iota(g, shape->extent[axis]), axis, shape->rank);
        positions = add(g, positions, multiply(g, index, weak_int(g, update->view->step[axis])));
    }
    struct array taken = gather(g, flatten(g, gradient), 0, positions);
    if (value_is_known(shift.value))
        return taken;

    /* Elements that are written to the same place share its gradient, and skipped ones get none. */
    int64_t size = size_of(gradient);
    struct array writes = add_rows(g, filled(g, KIND_INT, 0, SHAPE(size)), flatten(g, positions),
                                   filled(g, KIND_INT, 1, SHAPE(size_of(positions))));
    struct array inside =
        apply(g, "logical_and", apply(g, "greater_equal", positions, weak_int(g, 0)),
              apply(g, "less", positions, weak_int(g, size)));
    return where(g, inside, divide(g, taken, as_index(gather(g, writes, 0, positions))),
                 weak_int(g, 0));
}

struct cotangent pull_update(struct lowering *g, struct value *value, int operand,
                             const struct cotangent *c)
{
    struct array gradient = cotangent_whole(g, c);
    if (operand == UPDATE_PATCH)
        return cotangent_of(by_patch(g, value, gradient), true);
    struct value erased = *value;
    erased.dtype = DTYPE_NONE;
    erased.operands = (struct value *[]){
        gradient.value, zeros_like(g, value->operands[UPDATE_PATCH]).value,
        value->operand_count > UPDATE_SHIFT ? value->operands[UPDATE_SHIFT] : NULL};
    return cotangent_of(weak(build_value(g, erased)), true);
}

/* ---- Routines ---- */

ROUTINE_ADJOINT(scatter_add_adjoint)
{
    int64_t bits = call->call->attributes.scatter_add.number_bits;
    const struct value *keys = call->operands[1];
    if (keys->primitive == PRIM_RESULT) /* before sort_keys, they are in the order of the values */
        keys = keys->operands[0]->operands[0];
    struct array gradient = weak(result_gradients[0]);
    struct array rows = apply(g, "right_shift", weak((struct value *)keys), weak_int(g, bits));
    struct array inside = apply(g, "less", rows, weak_int(g, extent_of(gradient, 0)));
    operand_gradients[0] = gradient.value;
    operand_gradients[2] =
        where(g, expand(g, inside, 2), gather(g, gradient, 0, rows), weak_int(g, 0)).value;
}

ROUTINE_ADJOINT(sort_adjoint)
{
    struct array x = weak(call->operands[0]);
    operand_gradients[0] =
        scatter_along(g, shape_of(x), 1, argsort(g, x, 1, false), weak(result_gradients[0])).value;
}

ROUTINE_ADJOINT(select_adjoint)
{
    struct array x = weak(call->operands[0]);
    struct array places = gather_along(g, argsort(g, x, 1, false), 1, weak(call->operands[1]));
    operand_gradients[0] =
        scatter_along(g, shape_of(x), 1, places, weak(result_gradients[0])).value;
}

/* The pivots only decide the order, so they get no gradient. */
ROUTINE_ADJOINT(partition_adjoint)
{
    struct array x = weak(call->operands[0]), pivots = weak(call->operands[1]);
    struct array places =
        weak(call_routine(g, CALL(partition, .indices = true), ARRAYS(x, pivots))[0]);
    operand_gradients[0] =
        scatter_along(g, shape_of(x), 1, places, weak(result_gradients[0])).value;
}

/* A median's gradient goes to the first sample of its window that equals it. */
ROUTINE_ADJOINT(sliding_median_adjoint)
{
    struct array x = weak(call->operands[0]), medians = weak(results[0]);
    struct array firsts =
        add(g, expand(g, weak(call->operands[1]), 2), iota(g, extent_of(medians, 1)));
    struct array window = flatten(g, add(g, expand(g, weak(call->operands[2]), 2),
                                         iota(g, call->call->attributes.sliding_median.width)));
    struct array samples = gather(g, x, 0, add(g, expand(g, firsts, 1U << 2), window));
    struct array found =
        reduce(g, REDUCE_ARGMAX, apply(g, "equal", samples, expand(g, medians, 1U << 2)), 1U << 2);
    struct array places = add(g, firsts, gather(g, window, 0, as_index(found)));
    operand_gradients[0] =
        scatter_along(g, shape_of(x), 0, flatten(g, places), flatten(g, weak(result_gradients[0])))
            .value;
}
