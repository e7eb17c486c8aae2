/* Ops that give a view of one array: the same elements in another shape or order. */
#include <inttypes.h>

#include "server/compiler/ops/indexing/selection.h"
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

/* Whether the first index is to change fastest. NumPy's orders A and K depend on the layout in
 * memory, which a value in a graph does not have, so they are refused. */
static bool is_fortran_order(struct lowering *g, struct term order)
{
    return !is_none(order) && as_choice(g, order, "C F") == 1;
}

static struct term lower_reshape(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct term loose = arg[1], order = arg[3];
    if (loose.count == 2 && loose.items[1].is == TERM_TEXT) { /* reshape(x, shape, 'F') */
        order = loose.items[--loose.count];
        order.name = arg[3].name;
    }
    struct shape asked = as_ints(g, loose_or_listed(loose, arg[2])), shape = asked;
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
    checked_shape(g, &shape);
    if (!is_fortran_order(g, order))
        return array_term(reshape(g, x, &shape));
    struct shape backwards = {.rank = shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        backwards.extent[axis] = shape.extent[shape.rank - 1 - axis];
    return array_term(reverse_axes(g, reshape(g, reverse_axes(g, x), &backwards)));
}

static struct term lower_ravel(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    return array_term(flatten(g, is_fortran_order(g, arg[1]) ? reverse_axes(g, x) : x));
}

static struct term lower_transpose(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct term asked = loose_or_listed(arg[1], arg[2]);
    if (is_none(asked))
        return array_term(reverse_axes(g, x));
    struct axes order = as_axes(g, asked, rank_of(x));
    if (order.count != rank_of(x))
        refuse(g, "axes must list all %d axes of shape %s", rank_of(x), SHAPE_TEXT(x));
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

static struct term lower_atleast(struct lowering *g, const struct term *arg)
{
    struct term *items, all = new_tuple(g, arg[0].count, &items);
    for (int i = 0; i < all.count; i++) {
        struct array x = as_array(g, item_at(g, arg[0], i));
        x = at_least_rank(g, x, g->op->variant == 1 ? 1 : 2);
        items[i] = array_term(rank_of(x) < g->op->variant ? expand(g, x, 1U << 2) : x);
    }
    return all.count == 1 ? items[0] : all;
}

static struct term lower_broadcast_arrays(struct lowering *g, const struct term *arg)
{
    struct term *items, all = new_tuple(g, arg[0].count, &items);
    struct shape shape = {0};
    for (int i = 0; i < all.count; i++) {
        items[i] = array_term(as_array(g, item_at(g, arg[0], i)));
        shape = broadcast_shapes(g, &shape, shape_of(items[i].array));
    }
    for (int i = 0; i < all.count; i++)
        items[i].array = broadcast(g, items[i].array, &shape);
    return all;
}

static struct term lower_broadcast_shapes(struct lowering *g, const struct term *arg)
{
    struct shape shape = {0};
    for (int i = 0; i < arg[0].count; i++) {
        struct shape next = as_shape(g, item_at(g, arg[0], i));
        shape = broadcast_shapes(g, &shape, &next);
    }
    struct term *extents, all = new_tuple(g, shape.rank, &extents);
    for (int axis = 0; axis < shape.rank; axis++)
        extents[axis] = int_term(shape.extent[axis]);
    return all;
}

static struct term lower_flip(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct axes axes = as_axes(g, arg[1], rank_of(x));
    for (int i = 0; i < axes.count; i++)
        x = reverse(g, x, axes.axis[i]);
    return array_term(x);
}

static struct term lower_flip_axis(struct lowering *g, const struct term *arg)
{
    return lower_flip(g, (struct term[]){arg[0], int_term(g->op->variant)});
}

static struct term lower_rot90(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    int turns = (int)(as_int(g, arg[1]) & 3);
    struct axes plane = as_axes(g, arg[2], rank_of(x));
    if (plane.count != 2)
        refuse_argument(g, arg[2], "two axes");
    if (turns == 1 || turns == 2)
        x = reverse(g, x, plane.axis[1]);
    if (turns >= 2)
        x = reverse(g, x, plane.axis[0]);
    if (turns % 2 == 0)
        return array_term(x);
    return swap(g, array_term(x), int_term(plane.axis[0]), int_term(plane.axis[1]));
}

static struct array roll(struct lowering *g, struct array x, int axis, struct term shift)
{
    int64_t extent = extent_of(x, axis);
    if (extent == 0)
        return x;
    if (!(is_variable(shift) && may_move(g, x)) && resolve_number(g, &shift))
        return stride(g, x, axis, -(as_int(g, shift) % extent), 1, extent, BOUNDARY_WRAP);
    struct array by = broadcast(g, as_integers(g, shift), NO_AXES), period = weak_int(g, extent);
    struct array indices = subtract(g, iota(g, extent), apply(g, "remainder", by, period));
    struct array wraps = apply(g, "less", indices, weak_int(g, 0));
    return gather(g, x, axis, where(g, wraps, add(g, indices, period), indices));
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

static struct term lower_sliding_window_view(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct shape lengths = as_shape(g, arg[1]);
    int rank = rank_of(x);
    int64_t count = is_none(arg[2]) ? rank : item_count(arg[2]);
    if (lengths.rank != count)
        refuse(g, "window_shape must give a length for each of the %" PRId64 " axes", count);
    for (int i = 0; i < count; i++) {
        int axis = is_none(arg[2]) ? i : as_axis(g, item_at(g, arg[2], i), rank);
        if (lengths.extent[i] > extent_of(x, axis))
            refuse(g, "a window of %" PRId64 " does not fit in axis %d, which has %" PRId64,
                   lengths.extent[i], axis, extent_of(x, axis));
        x = frames(g, x, axis, lengths.extent[i], 1);
    }
    return array_term(x);
}

static const struct op ops[] = {
    ROW("reshape", "x|a, *extents, shape|newshape=None, order='C'", lower_reshape,
        "The same elements in another shape, where one extent may be -1. The order is C or F."),
    ROW("ravel", "x|a, order='C'", lower_ravel, "All elements along one axis.",
        .aliases = "flatten"),
    ROW("transpose", "x|a, *order, axes=None", lower_transpose,
        "The axes in another order, by default reversed.", .aliases = "T permute_dims"),
    ROW("matrix_transpose", "x", lower_matrix_transpose, "Swaps the last two axes.",
        .aliases = "mT", .namespaces = "linalg"),
    ROW("swapaxes", "x|a, axis1, axis2", lower_swapaxes, "Swaps two axes."),
    ROW("moveaxis", "x|a, source, destination", lower_moveaxis, "Moves axes to other places."),
    ROW("squeeze", "x|a, axis=None", lower_squeeze, "Drops axes of extent 1."),
    ROW("expand_dims", "x|a, axis=0", lower_expand_dims, "Adds axes of extent 1."),
    ROW("atleast_1d", "*arys", lower_atleast, "Each array with at least one axis.", .variant = 1),
    ROW("atleast_2d", "*arys", lower_atleast, "Each array with at least two axes.", .variant = 2),
    ROW("atleast_3d", "*arys", lower_atleast, "Each array with at least three axes.", .variant = 3),
    ROW("broadcast_to", "x|array, shape", lower_broadcast_to, "Repeats x to fill a shape."),
    ROW("broadcast_arrays", "*arrays", lower_broadcast_arrays,
        "Each array in the shape that they all broadcast to."),
    ROW("broadcast_shapes", "*shapes", lower_broadcast_shapes,
        "The shape that all of these broadcast to."),
    ROW("flip", "x|m, axis=None", lower_flip, "Reverses the order along axes."),
    ROW("flipud", "m", lower_flip_axis, "Reverses the order along axis 0.", .variant = 0),
    ROW("fliplr", "m", lower_flip_axis, "Reverses the order along axis 1.", .variant = 1),
    ROW("rot90", "m, k=1, axes=(0,1)", lower_rot90,
        "Turns by k right angles, from the first axis towards the second."),
    ROW("roll", "x|a, shift, axis=None", lower_roll,
        "Shifts along axes, and wraps around. The shift may be computed."),
    ROW("fftshift", "x, axes=None", lower_fftshift, "Moves zero frequency to the centre.",
        .variant = 1, .namespaces = "fft"),
    ROW("ifftshift", "x, axes=None", lower_fftshift, "Undoes fftshift.", .variant = -1,
        .namespaces = "fft"),
    ROW("diagonal", "x|a, offset=0, axis1=0, axis2=1", lower_diagonal,
        "The diagonal of two axes, as a new last axis."),
    ROW("linalg.diagonal", "x, offset=0", lower_last_diagonal,
        "The diagonal of the last two axes."),
    ROW("frames", "x, length, hop=1, axis=-1", lower_frames,
        "Splits an axis into (frames, length), a frame every hop samples. Nothing is copied."),
    ROW("sliding_window_view", "x, window_shape, axis=None", lower_sliding_window_view,
        "Every window of that shape, along new last axes. Nothing is copied."),
    {0},
};

const struct family shape_family = {"Shapes and views", ops, time_as_lowered};
