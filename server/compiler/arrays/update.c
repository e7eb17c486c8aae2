#include "server/compiler/arrays/update.h"

static bool covers_in_order(struct array x, struct array patch, const struct placement *placement)
{
    int64_t dense = 1;
    for (int axis = rank_of(patch) - 1; axis >= 0; dense *= extent_of(patch, axis--))
        if (extent_of(patch, axis) > 1 && placement->stride[axis] != dense)
            return false;
    return dense == size_of(x);
}

/* x's dtype and time axis, with other elements. */
static struct array with_value(struct array x, struct value *value)
{
    x.value = value;
    return x;
}

static struct array build_update(struct lowering *g, struct destination to, struct array patch,
                                 const struct placement *placement)
{
    struct view_axis *view = arena_new(g->arena, struct view_axis, 1);
    view->start = placement->offset;
    for (int axis = 0; axis < rank_of(patch); axis++)
        view->step[axis] = extent_of(patch, axis) > 1 ? placement->stride[axis] : 0;
    struct value *operands[] = {to.x.value, build_convert(g, patch.value, to.x.value->type), NULL};
    if (placement->shift.value)
        operands[UPDATE_SHIFT] = broadcast(g, placement->shift, shape_of(patch)).value;
    return with_value(to.x,
                      build_value(g, (struct value){.primitive = PRIM_UPDATE,
                                                    .type = to.x.value->type,
                                                    .dtype = to.dtype,
                                                    .shape = *shape_of(to.x),
                                                    .operands = operands,
                                                    .operand_count = operands[UPDATE_SHIFT] ? 3 : 2,
                                                    .view = view}));
}

struct array put_patch(struct lowering *g, struct destination to, struct array patch,
                       struct placement placement)
{
    if (size_of(patch) == 0)
        return to.x;
    if (!covers_in_order(to.x, patch, &placement))
        return build_update(g, to, patch, &placement);
    struct value *whole = build_convert(g, patch.value, to.x.value->type);
    return with_value(to.x, build_reshape(g, whole, shape_of(to.x)));
}

/* Sorts keys that have the position in their high bits, and the row's number in the low ones. */
struct row_order order_rows(struct lowering *g, struct array positions, int64_t limit)
{
    int64_t count = size_of(positions);
    int bits = 64 - __builtin_clzll((uint64_t)count);
    if (limit > INT64_MAX >> bits)
        arena_fail(g->arena, STATUS_LIMIT,
                   "the number of indices times the size of the array must be under 2**62");
    struct array keys =
        add(g, multiply(g, positions, weak_int(g, INT64_C(1) << bits)), iota(g, count));
    keys = along_lines(g, CALL(sort), keys, 0);
    struct row_order order = {
        .positions = apply(g, "right_shift", keys, weak_int(g, bits)),
        .numbers = apply(g, "bitwise_and", keys, weak_int(g, (INT64_C(1) << bits) - 1))};
    struct array next = extend(g, order.positions, 0, 1, count, weak_int(g, -1), weak_int(g, -1));
    order.is_last = apply(g, "not_equal", order.positions, next);
    return order;
}

static struct array with_shift(struct lowering *g, struct array positions,
                               const struct placement *placement)
{
    return placement->shift.value ? add(g, positions, placement->shift) : positions;
}

struct array put_ordered_rows(struct lowering *g, struct destination to, struct array rows,
                              struct row_order order, struct placement placement)
{
    struct array nowhere = weak_int(g, -size_of(to.x));
    struct array shifts =
        where(g, order.is_last, with_shift(g, order.positions, &placement), nowhere);
    placement.shift = along(g, shifts, 0, rank_of(rows));
    return build_update(g, to, rows, &placement);
}

/* Whether the rows are one row, broadcast. */
static bool are_all_equal(struct array rows)
{
    const struct value *value = rows.value;
    if (value->primitive != PRIM_VIEW)
        return extent_of(rows, 0) == 1 || value_is_known(value);
    for (int from = 0; from < value->operands[0]->shape.rank; from++)
        if (value->view[from].step[0])
            return false;
    return true;
}

struct array put_rows(struct lowering *g, struct destination to, struct array rows,
                      struct array positions, struct placement placement)
{
    if (size_of(rows) == 0)
        return to.x;
    if (are_all_equal(rows)) {
        placement.shift = along(g, with_shift(g, positions, &placement), 0, rank_of(rows));
        return build_update(g, to, rows, &placement);
    }
    struct row_order order = order_rows(g, positions, size_of(to.x));
    return put_ordered_rows(g, to, gather(g, rows, 0, order.numbers), order, placement);
}
