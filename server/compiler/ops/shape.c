/* Ops that only move elements about. */
#include <inttypes.h>

#include "server/compiler/timing/timing_rules.h"

/* Accepts f(x, (2, 3)), x.f(2, 3) and the keyword form alike. */
static struct term loose_or_listed(struct term loose, struct term keyword)
{
    if (loose.count == 0)
        return keyword;
    struct term items = loose.count == 1 ? loose.items[0] : loose;
    items.name = keyword.name;
    return items;
}

static struct term lower_reshape(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct shape asked = as_ints(g, loose_or_listed(arg[1], arg[2])), shape = asked;
    int unknown = 0;
    while (unknown < shape.rank && shape.extent[unknown] != -1)
        unknown++;
    struct shape others = shape_without(&shape, 1U << unknown);
    int64_t known = shape_count(checked_shape(g, &others));
    if (unknown < shape.rank && known > 0)
        shape.extent[unknown] = size_of(x) / known;
    if (shape_count(&shape) != size_of(x) || (unknown < shape.rank && known == 0))
        refuse(g, "cannot reshape %s, which has %" PRId64 " elements, into %s", SHAPE_TEXT(x),
               size_of(x), shape_text(&asked).text);
    return array_term(reshape(g, x, checked_shape(g, &shape)));
}

static struct term lower_ravel(struct lowering *g, const struct term *arg)
{
    return array_term(flatten(g, as_array(g, arg[0])));
}

static struct term lower_transpose(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct term asked = loose_or_listed(arg[1], arg[2]);
    struct axes order = as_axes(g, asked, rank_of(x));
    if (order.count != rank_of(x))
        refuse(g, "axes must list all %d axes of shape %s", rank_of(x), SHAPE_TEXT(x));
    for (int axis = 0; is_none(asked) && axis < order.count; axis++)
        order.axis[axis] = order.count - 1 - axis;
    return array_term(permute(g, x, order.axis));
}

static struct term swap(struct lowering *g, struct term array, struct term a, struct term b)
{
    struct array x = as_array(g, array);
    struct axes order = as_axes(g, (struct term){0}, rank_of(x));
    int first = as_axis(g, a, rank_of(x)), second = as_axis(g, b, rank_of(x));
    order.axis[first] = second;
    order.axis[second] = first;
    return array_term(permute(g, x, order.axis));
}

static struct term lower_swapaxes(struct lowering *g, const struct term *arg)
{
    return swap(g, arg[0], arg[1], arg[2]);
}

static struct term lower_matrix_transpose(struct lowering *g, const struct term *arg)
{
    return swap(g, arg[0], int_term(-2), int_term(-1));
}

static struct term lower_moveaxis(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct axes from = as_axes(g, arg[1], rank_of(x)), to = as_axes(g, arg[2], rank_of(x));
    if (from.count != to.count)
        refuse(g, "source and destination must list as many axes");
    int order[MAX_RANK];
    for (int i = 0; i < from.count; i++)
        order[to.axis[i]] = from.axis[i];
    for (int axis = 0, next = 0; axis < rank_of(x); axis++) {
        while (from.mask >> next & 1)
            next++;
        if (!(to.mask >> axis & 1))
            order[axis] = next++;
    }
    return array_term(permute(g, x, order));
}

static struct term lower_squeeze(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct axes axes = as_axes(g, arg[1], rank_of(x));
    for (int axis = rank_of(x) - 1; axis >= 0; axis--) {
        if (axes.mask >> axis & 1 && extent_of(x, axis) == 1)
            x = select_at(g, x, axis, 0);
        else if (axes.mask >> axis & 1 && !is_none(arg[1]))
            refuse(g, "axis %d has extent %" PRId64 ", not 1", axis, extent_of(x, axis));
    }
    return array_term(x);
}

static struct term lower_expand_dims(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct shape grown = *shape_of(x);
    for (int i = as_ints(g, arg[1]).rank; i > 0; i--)
        shape_push(g, &grown, 1);
    return array_term(expand(g, x, as_axes(g, arg[1], grown.rank).mask));
}

static struct term lower_broadcast_to(struct lowering *g, const struct term *arg)
{
    struct shape shape = as_shape(g, arg[1]);
    return array_term(broadcast(g, as_array(g, arg[0]), &shape));
}

static struct term lower_flip(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct axes axes = as_axes(g, arg[1], rank_of(x));
    for (int i = 0; i < axes.count; i++)
        x = reverse(g, x, axes.axis[i]);
    return array_term(x);
}

static struct array roll(struct lowering *g, struct array x, int axis, struct term shift)
{
    int64_t extent = extent_of(x, axis);
    if (extent == 0)
        return x;
    if (resolve_number(g, &shift))
        return stride(g, x, axis, -(as_int(g, shift) % extent), 1, extent, BOUNDARY_WRAP);
    struct array by = broadcast(g, as_integers(g, shift), NO_AXES), period = weak_int(g, extent);
    struct array indices = subtract(g, iota(g, extent), apply(g, "remainder", by, period));
    return gather(g, x, axis, apply(g, "remainder", indices, period));
}

static struct term lower_roll(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), rolled = is_none(arg[2]) ? flatten(g, x) : x;
    struct shape axes = is_none(arg[2]) ? *SHAPE(0) : as_ints(g, arg[2]);
    int64_t shifts = item_count(arg[1]), count = shifts == 1 ? axes.rank : shifts;
    if (count > MAX_RANK || (axes.rank != count && axes.rank != 1))
        refuse(g, "shift and axis must list as many items, or one");
    for (int i = 0; i < count; i++) {
        int axis = as_axis(g, int_term(axes.extent[i % axes.rank]), rank_of(rolled));
        rolled = roll(g, rolled, axis, item_at(g, arg[1], i % shifts));
    }
    return array_term(reshape(g, rolled, shape_of(x)));
}

static struct term lower_fftshift(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct axes axes = as_axes(g, arg[1], rank_of(x));
    for (int i = 0; i < axes.count; i++) {
        int64_t shift = g->op->variant * (extent_of(x, axes.axis[i]) / 2);
        x = roll(g, x, axes.axis[i], int_term(shift));
    }
    return array_term(x);
}

static struct term lower_tile(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct shape repeats = as_shape(g, arg[1]);
    if (repeats.rank > rank_of(x))
        x = expand(g, x, (1U << (repeats.rank - rank_of(x))) - 1);
    for (int i = 0, axis = rank_of(x) - repeats.rank; i < repeats.rank; i++, axis++) {
        int64_t count = extent_product(g, extent_of(x, axis), repeats.extent[i]);
        x = stride(g, x, axis, 0, 1, count, BOUNDARY_WRAP);
    }
    return array_term(x);
}

static struct term lower_diagonal(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    int64_t offset = as_int(g, arg[1]);
    int row = as_axis(g, arg[2], rank_of(x)), column = as_axis(g, arg[3], rank_of(x));
    if (row == column)
        refuse(g, "axis1 and axis2 must differ");
    struct view view = {.shape = shape_without(shape_of(x), 1U << row | 1U << column)};
    for (int from = 0, axis = 0; from < rank_of(x); from++)
        view.axes[from].step[from == row || from == column ? view.shape.rank : axis++] = 1;

    int64_t rows = extent_of(x, row), columns = extent_of(x, column);
    offset = offset < -rows ? -rows : offset > columns ? columns : offset;
    rows -= view.axes[row].start = offset < 0 ? -offset : 0;
    columns -= view.axes[column].start = offset > 0 ? offset : 0;
    shape_push(g, &view.shape, rows < columns ? rows : columns);
    return array_term(take_view(g, x, &view));
}

static struct term lower_last_diagonal(struct lowering *g, const struct term *arg)
{
    return lower_diagonal(g, (struct term[]){arg[0], arg[1], int_term(-2), int_term(-1)});
}

static struct term lower_frames(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    int axis = as_axis(g, arg[3], rank_of(x));
    struct array framed = frames(g, x, axis, as_size(g, arg[1], 1), as_size(g, arg[2], 1));
    return array_term(move_axis(g, framed, rank_of(x), axis + 1));
}

/* ---- Joining and padding ---- */

/* An array stands for the list of its rows. Joining those is a view, however many there are. */
static struct array as_rows(struct lowering *g, struct term x)
{
    struct array rows = as_array(g, x);
    if (rank_of(rows) == 0 || extent_of(rows, 0) == 0)
        refuse_argument(g, x, "a sequence of arrays");
    return rows;
}

static struct array *as_parts(struct lowering *g, struct term x, int *count)
{
    if (item_count(x) == 0 || item_count(x) > GRAPH_MAX_NODES)
        refuse(g, "%s must list from 1 to %d arrays", x.name, GRAPH_MAX_NODES);
    *count = (int)item_count(x);
    struct array *parts = arena_new(g->arena, struct array, *count);
    for (int i = 0; i < *count; i++)
        parts[i] = as_array(g, item_at(g, x, i));
    return parts;
}

static struct term lower_concatenate(struct lowering *g, const struct term *arg)
{
    int count, axis = 0;
    if (!is_sequence(arg[0])) {
        struct array rows = as_rows(g, arg[0]);
        if (is_none(arg[1]))
            return array_term(flatten(g, rows));
        axis = as_axis(g, arg[1], rank_of(rows) - 1);
        return array_term(merge_axes(g, rows, 1U | 2U << axis, axis));
    }
    struct array *parts = as_parts(g, arg[0], &count);
    for (int i = count - 1; i >= 0; i--)
        parts[i] = as_array_along(g, array_term(parts[i]), arg[1], &axis);
    return array_term(concatenate(g, parts, count, axis));
}

static struct term lower_stack(struct lowering *g, const struct term *arg)
{
    if (!is_sequence(arg[0])) {
        struct array rows = as_rows(g, arg[0]);
        return array_term(move_axis(g, rows, 0, as_axis(g, arg[1], rank_of(rows))));
    }
    int count;
    struct array *parts = as_parts(g, arg[0], &count);
    return array_term(stack(g, parts, count, as_axis(g, arg[1], rank_of(parts[0]) + 1)));
}

enum pad_mode { PAD_CONSTANT, PAD_EDGE, PAD_WRAP, PAD_REFLECT, PAD_SYMMETRIC };

/* From one item, one pair, or a pair for each axis. Side 0 is before, and 1 after. */
static struct term pad_item(struct lowering *g, struct term pairs, int rank, int axis, int side)
{
    struct array table = broadcast(g, as_array(g, pairs), SHAPE(rank, 2));
    struct term item = array_term(select_at(g, select_at(g, table, 0, axis), 0, side));
    item.name = pairs.name;
    return item;
}

static struct array mirror(struct lowering *g, struct array x, int axis, int64_t before,
                           int64_t count, bool repeats_edge)
{
    int64_t period = 2 * (extent_of(x, axis) - !repeats_edge);
    struct array out = subtract(g, iota(g, count), weak_int(g, before));
    /* A remainder is slow, and only a pad that is longer than the array needs one. */
    if (before <= period / 2 && count - before <= period)
        out = apply(g, "maximum", out, subtract(g, weak_int(g, -repeats_edge), out));
    else
        out = apply(g, "remainder", out, weak_int(g, period ? period : 1));
    struct array back = subtract(g, weak_int(g, period - repeats_edge), out);
    return gather(g, x, axis, apply(g, "minimum", out, back));
}

static struct term lower_pad(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    enum pad_mode mode = as_choice(g, arg[2], "constant edge wrap reflect symmetric");
    for (int axis = 0, rank = rank_of(x); axis < rank; axis++) {
        int64_t before = as_size(g, pad_item(g, arg[1], rank, axis, 0), 0);
        int64_t after = as_size(g, pad_item(g, arg[1], rank, axis, 1), 0);
        int64_t count = extent_sum(g, extent_of(x, axis), before + after);
        if (before + after == 0)
            continue;
        if (mode != PAD_CONSTANT && extent_of(x, axis) == 0)
            refuse(g, "axis %d is empty, so only a constant can pad it", axis);

        if (mode == PAD_CONSTANT) {
            struct array fill[2];
            for (int side = 0; side < 2; side++)
                fill[side] = to_kind(g, pad_item(g, arg[3], rank, axis, side).array, kind_of(x));
            x = extend(g, x, axis, -before, count, fill[0], fill[1]);
        } else if (mode >= PAD_REFLECT) {
            x = mirror(g, x, axis, before, count, mode == PAD_SYMMETRIC);
        } else {
            x = stride(g, x, axis, -before, 1, count,
                       mode == PAD_EDGE ? BOUNDARY_CLAMP : BOUNDARY_WRAP);
        }
    }
    return array_term(x);
}

static const struct timing *time_pad(struct lowering *g, const struct term *arg, struct array y)
{
    struct array x = as_array(g, arg[0]);
    const struct timing *list = x.timing;
    for (int axis = 0; axis < rank_of(y); axis++) {
        int64_t before = as_int(g, pad_item(g, arg[1], rank_of(y), axis, 0));
        list = extent_of(y, axis) > extent_of(x, axis) ? timing_delay(g, list, axis, before) : list;
    }
    return list;
}

static const struct op ops[] = {
    ROW("reshape", "x, *extents, shape=None", lower_reshape,
        "The same elements in another shape, where one extent may be -1."),
    ROW("ravel", "x", lower_ravel, "All elements along one axis.", .aliases = "flatten"),
    ROW("transpose", "x, *order, axes=None", lower_transpose,
        "The axes in another order, by default reversed.", .aliases = "T permute_dims"),
    ROW("matrix_transpose", "x", lower_matrix_transpose, "Swaps the last two axes.",
        .aliases = "mT", .namespaces = "linalg"),
    ROW("swapaxes", "x, axis1, axis2", lower_swapaxes, "Swaps two axes."),
    ROW("moveaxis", "x, source, destination", lower_moveaxis, "Moves axes to other places."),
    ROW("squeeze", "x, axis=None", lower_squeeze, "Drops axes of extent 1."),
    ROW("expand_dims", "x, axis=0", lower_expand_dims, "Adds axes of extent 1."),
    ROW("broadcast_to", "x, shape", lower_broadcast_to, "Repeats x to fill a shape."),
    ROW("flip", "x, axis=None", lower_flip, "Reverses the order along axes."),
    ROW("roll", "x, shift, axis=None", lower_roll,
        "Shifts along axes, and wraps around. The shift may be computed."),
    ROW("fftshift", "x, axes=None", lower_fftshift, "Moves zero frequency to the centre.",
        .variant = 1, .namespaces = "fft"),
    ROW("ifftshift", "x, axes=None", lower_fftshift, "Undoes fftshift.", .variant = -1,
        .namespaces = "fft"),
    ROW("tile", "x, reps", lower_tile, "Repeats the whole of x along each axis."),
    ROW("diagonal", "x, offset=0, axis1=0, axis2=1", lower_diagonal,
        "The diagonal of two axes, as a new last axis."),
    ROW("linalg.diagonal", "x, offset=0", lower_last_diagonal,
        "The diagonal of the last two axes."),
    ROW("frames", "x, length, hop=1, axis=-1", lower_frames,
        "Splits an axis into (frames, length), a frame every hop samples. Nothing is copied."),
    ROW("concatenate", "arrays, axis=0", lower_concatenate, "Joins arrays along an axis.",
        .aliases = "concat", .timing = time_concatenate),
    ROW("stack", "arrays, axis=0", lower_stack, "Joins arrays along a new axis.",
        .timing = time_stack),
    ROW("pad", "x, pad_width, mode='constant', constant_values=0", lower_pad,
        "Extends each axis. The modes are constant, edge, reflect, symmetric and wrap.",
        .timing = time_pad),
    {0},
};

const struct family shape_family = {"Shapes and views", ops, time_as_lowered};
