/* Indexing, and the ops that make or use indices. */
#include <inttypes.h>

#include "server/compiler/arrays/order.h"
#include "server/compiler/ops/selection.h"
#include "server/compiler/timing/timing_rules.h"

/* ---- x[...] ---- */

static struct term index_sequence(struct lowering *g, struct term sequence, struct term index)
{
    if (index.is != TERM_SLICE)
        return sequence.items[as_position(g, index, sequence.count)];
    struct range range = as_range(g, index, sequence.count);
    struct term *items = arena_new(g->arena, struct term, range.count);
    for (int i = 0; i < range.count; i++)
        items[i] = sequence.items[range.start + i * range.step];
    return (struct term){.is = sequence.is, .items = items, .count = (int)range.count};
}

static struct term lower_getitem(struct lowering *g, const struct term *arg)
{
    if (is_sequence(arg[0]))
        return index_sequence(g, arg[0], arg[1]);
    struct subscript selection = select_index(g, as_array(g, arg[0]), arg[1], false);
    return array_term(selection_read(g, &selection));
}

/* ---- Functions ---- */

static struct term lower_take(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_array_along(g, arg[0], arg[2], &axis);
    struct array indices = checked_indices(g, as_integers(g, arg[1]), extent_of(x, axis));
    return array_term(gather(g, x, axis, indices));
}

/* One index array for each axis. Where `valid` is false, they all hold `fill`. */
static struct term unravel(struct lowering *g, struct array indices, const struct shape *shape,
                           const struct array *valid, struct array fill)
{
    struct term per_axis[MAX_RANK];
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        struct array extent = weak_int(g, shape->extent[axis]);
        struct array index = axis ? apply(g, "remainder", indices, extent) : indices;
        per_axis[axis] = array_term(valid ? where(g, *valid, index, fill) : index);
        indices = apply(g, "floor_divide", indices, extent);
    }
    return tuple_term(g, per_axis, shape->rank);
}

static struct term lower_unravel_index(struct lowering *g, const struct term *arg)
{
    struct shape shape = as_shape(g, arg[1]);
    struct array indices = checked_indices(g, as_integers(g, arg[0]), shape_count(&shape));
    return unravel(g, indices, &shape, NULL, indices);
}

static struct term lower_nonzero(struct lowering *g, const struct term *arg)
{
    struct array x = to_kind(g, as_array(g, arg[0]), KIND_BOOL);
    int64_t size = as_size(g, arg[1], 0);
    if (rank_of(x) == 0)
        refuse(g, "x must have at least one axis");
    struct array counts = along_lines(g, CALL(cumsum), to_kind(g, flatten(g, x), KIND_INT), 0);
    struct array total = size_of(x) ? select_at(g, counts, 0, size_of(x) - 1) : weak_int(g, 0);
    struct array indices = search_sorted(g, counts, iota(g, size), true);

    struct array excess = subtract(g, total, weak_int(g, size));
    add_check(g, indices.value, apply(g, "maximum", excess, weak_int(g, 0)).value, false,
              "nonzero elements did not fit the size");
    struct array valid = apply(g, "less", iota(g, size), total);
    return unravel(g, indices, shape_of(x), &valid, weak_int(g, as_int(g, arg[2])));
}

static const struct op ops[] = {
    ROW("getitem", "x, index", lower_getitem,
        "x[index], with integers, slices, None, ... and integer arrays.",
        .timing = time_as_lowered),
    ROW("take", "x, indices, axis=None", lower_take, "The elements at indices along an axis.",
        .timing = time_as_lowered),
    ROW("nonzero", "x, size, fill_value=0", lower_nonzero,
        "For each axis, the indices of the first size nonzero elements, padded with fill_value."),
    ROW("unravel_index", "indices, shape", lower_unravel_index,
        "For each axis of a shape, where flat indices lie along it."),
    {0},
};

const struct family index_family = {"Indices", ops, NULL};
