/* Indexing, and the ops that make or use indices. */
#include <inttypes.h>

#include "server/compiler/arrays/order.h"
#include "server/compiler/timing/timing_rules.h"

/* ---- x[...] ---- */

struct range {
    int64_t start, step, count;
};

static int64_t slice_bound(struct lowering *g, struct term bound, int64_t extent, bool backwards,
                           int64_t fallback)
{
    if (is_none(bound))
        return fallback;
    int64_t position = as_int(g, bound), least = -backwards, most = extent - backwards;
    position += position < 0 ? extent : 0;
    return position < least ? least : position > most ? most : position;
}

static struct range as_range(struct lowering *g, struct term slice, int64_t extent)
{
    int64_t step = is_none(slice.items[2]) ? 1 : as_int(g, slice.items[2]);
    if (step == 0)
        refuse(g, "a slice's step must not be zero");
    step = step > MAX_ELEMENTS ? MAX_ELEMENTS : step < -MAX_ELEMENTS ? -MAX_ELEMENTS : step;
    bool backwards = step < 0;
    int64_t start = slice_bound(g, slice.items[0], extent, backwards, backwards ? extent - 1 : 0);
    int64_t stop = slice_bound(g, slice.items[1], extent, backwards, backwards ? -1 : extent);
    int64_t count = (stop - start + step - (backwards ? -1 : 1)) / step;
    return (struct range){start, step, count < 0 ? 0 : count};
}

static int64_t as_position(struct lowering *g, struct term x, int64_t extent)
{
    return checked_indices(g, weak_int(g, as_int(g, x)), extent).value->constant.i;
}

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

/* An index, read from left to right. Axes that arrays index stay whole in the view. */
struct indexer {
    struct array x;
    struct view view;
    int from; /* the next axis of x */

    uint32_t gathered;    /* axes of the view */
    struct array indices; /* in those axes, taken as one */
    /* The gathered axes go where the first integer or array was, unless slices come between. */
    int first, end;
    bool apart;
};

static void index_range(struct lowering *g, struct indexer *indexer, struct range range)
{
    struct view *view = &indexer->view;
    shape_push(g, &view->shape, range.count);
    view->axes[indexer->from].start = range.start;
    view->axes[indexer->from++].step[view->shape.rank - 1] = range.step;
}

static void index_whole_axes(struct lowering *g, struct indexer *indexer, int count)
{
    for (; count > 0; count--)
        index_range(g, indexer, (struct range){0, 1, extent_of(indexer->x, indexer->from)});
}

static void index_indices(struct lowering *g, struct indexer *indexer, struct term item, int at)
{
    int64_t extent = extent_of(indexer->x, indexer->from);
    if (indexer->end == 0)
        indexer->first = indexer->view.shape.rank;
    indexer->apart |= indexer->end != 0 && indexer->end != at;
    indexer->end = at + 1;

    if (kind_of(as_array(g, item)) == KIND_BOOL)
        refuse(g, "a mask cannot be an index, since shapes are fixed before the run; use where, "
                  "or nonzero with a size");
    if (resolve_number(g, &item)) {
        indexer->view.axes[indexer->from++].start = as_position(g, item, extent);
        return;
    }
    struct array indices = checked_indices(g, as_integers(g, item), extent);
    if (indexer->gathered)
        indices = add(g, multiply(g, indexer->indices, weak_int(g, extent)), indices);
    indexer->indices = indices;
    indexer->gathered |= 1U << indexer->view.shape.rank;
    index_whole_axes(g, indexer, 1);
}

/* How many axes an ellipsis stands for. */
static int unnamed_axes(struct lowering *g, struct array x, struct term index)
{
    int named = 0, ellipses = 0;
    for (int i = 0; i < index.count; i++) {
        ellipses += index.items[i].is == TERM_ELLIPSIS;
        named += index.items[i].is != TERM_ELLIPSIS && !is_none(index.items[i]);
    }
    if (ellipses > 1)
        refuse_as(g, ERROR_INDEX, "an index can have only one '...'");
    if (named > rank_of(x))
        refuse_as(g, ERROR_INDEX, "%d indices are too many for shape %s", named, SHAPE_TEXT(x));
    return rank_of(x) - named;
}

static struct term lower_getitem(struct lowering *g, const struct term *arg)
{
    if (is_sequence(arg[0]))
        return index_sequence(g, arg[0], arg[1]);
    struct indexer indexer = {.x = as_array(g, arg[0])};
    struct term index = arg[1].is == TERM_TUPLE ? arg[1] : tuple_term(g, &arg[1], 1);
    index.name = "an index";
    int unnamed = unnamed_axes(g, indexer.x, index);
    for (int i = 0; i < index.count; i++) {
        struct term item = item_at(g, index, i);
        if (is_none(item))
            shape_push(g, &indexer.view.shape, 1);
        else if (item.is == TERM_ELLIPSIS)
            index_whole_axes(g, &indexer, unnamed);
        else if (item.is == TERM_SLICE)
            index_range(g, &indexer, as_range(g, item, extent_of(indexer.x, indexer.from)));
        else
            index_indices(g, &indexer, item, i);
    }
    index_whole_axes(g, &indexer, rank_of(indexer.x) - indexer.from);

    struct array x = take_view(g, indexer.x, &indexer.view);
    if (!indexer.gathered)
        return array_term(x);
    int axis = indexer.apart ? 0 : indexer.first;
    return array_term(gather(g, merge_axes(g, x, indexer.gathered, axis), axis, indexer.indices));
}

/* ---- Functions ---- */

static struct term lower_take(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_array_along(g, arg[0], arg[2], &axis);
    struct array indices = checked_indices(g, as_integers(g, arg[1]), extent_of(x, axis));
    return array_term(gather(g, x, axis, indices));
}

static struct term lower_scatter_add(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    int axis = as_axis(g, arg[3], rank_of(x));
    int64_t rows = extent_of(x, axis);
    struct array indices = checked_indices(g, as_integers(g, arg[1]), rows);
    struct array pair[] = {x, as_array(g, arg[2])};
    promote(g, KIND_INT, pair, 2);
    /* The values have the shape that take would give. */
    struct array values = broadcast(g, pair[1], shape_of(gather(g, x, axis, indices)));
    if (size_of(values) == 0)
        return array_term(derive(pair[0].value, pair, 2));

    int64_t count = size_of(indices), width = size_of(x) / rows;
    struct array target = move_axis(g, pair[0], axis, 0);
    values = merge_axes(g, values, all_axes(indices) << axis, 0);
    struct array operands[] = {reshape(g, target, SHAPE(rows, width)), flatten(g, indices),
                               reshape(g, values, SHAPE(count, width))};
    struct value *sums = call_routine(g, CALL(scatter_add), operands, 3)[0];
    struct array result = derive(sums, pair, 2);
    result.rate = (struct rate){0};
    return array_term(move_axis(g, reshape(g, result, shape_of(target)), 0, axis));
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
    ROW("scatter_add", "x, indices, values, axis=0", lower_scatter_add,
        "x with values added at indices along an axis. Repeats add up, always in the same order."),
    ROW("nonzero", "x, size, fill_value=0", lower_nonzero,
        "For each axis, the indices of the first size nonzero elements, padded with fill_value."),
    ROW("unravel_index", "indices, shape", lower_unravel_index,
        "For each axis of a shape, where flat indices lie along it."),
    {0},
};

const struct family index_family = {"Indices", ops, NULL};
