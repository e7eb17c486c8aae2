#include "server/compiler/ops/indexing/selection.h"

#include <inttypes.h>

#include "server/compiler/ops/indexing/masks.h"
#include "server/compiler/stream/hints.h"

/* ---- Slices and integers ---- */

bool is_variable(struct term x)
{
    return x.is == TERM_ARRAY && number_type(x) == SCALAR_INT &&
           x.array.value->primitive == PRIM_SCALAR;
}

static struct array slice_bound(struct lowering *g, struct term bound, int64_t extent,
                                bool backwards, int64_t fallback)
{
    if (is_none(bound))
        return weak_int(g, fallback);
    if (bound.is == TERM_WIDE_INT)
        bound = int_term(bound.wide.nearest < 0 ? -MAX_ELEMENTS - 1 : MAX_ELEMENTS);
    struct array position = is_variable(bound) ? bound.array : weak_int(g, as_int(g, bound));
    position = where(g, apply(g, "less", position, weak_int(g, 0)),
                     add(g, position, weak_int(g, extent)), position);
    return apply(g, "minimum", apply(g, "maximum", position, weak_int(g, -backwards)),
                 weak_int(g, extent - backwards));
}

static int64_t pinned_int(struct lowering *g, struct array x)
{
    return build_pinned(g, x.value)->constant.i;
}

/* Pins the step and the count. The start is returned in *start instead. */
static struct range range_from(struct lowering *g, struct term slice, int64_t extent,
                               struct array *start)
{
    int64_t step = is_none(slice.items[2]) ? 1 : as_int(g, slice.items[2]);
    if (step == 0)
        refuse(g, "a slice's step must not be zero");
    step = step > MAX_ELEMENTS ? MAX_ELEMENTS : step < -MAX_ELEMENTS ? -MAX_ELEMENTS : step;
    bool backwards = step < 0;
    *start = slice_bound(g, slice.items[0], extent, backwards, backwards ? extent - 1 : 0);
    struct array stop = slice_bound(g, slice.items[1], extent, backwards, backwards ? -1 : extent);
    int64_t length = pinned_int(g, subtract(g, stop, *start));
    int64_t count = (length + step - (backwards ? -1 : 1)) / step;
    return (struct range){0, step, count < 0 ? 0 : count};
}

struct range as_range(struct lowering *g, struct term slice, int64_t extent)
{
    struct array start;
    struct range range = range_from(g, slice, extent, &start);
    range.start = pinned_int(g, start);
    return range;
}

int64_t as_position(struct lowering *g, struct term x, int64_t extent)
{
    return checked_indices(g, weak_int(g, as_int(g, x)), extent).value->constant.i;
}

/* ---- An index, read from left to right ---- */

struct indexer {
    struct subscript selection;
    int from; /* the next axis of x */
    bool keeps_mask;
    /* The gathered axes go where the first integer or array was, unless slices come between. */
    int end;
    bool apart;
};

bool may_move(struct lowering *g, struct array x)
{
    return !x.timing && !depends_on_probe(g, x.value) && x.value->primitive != PRIM_TABLE &&
           !value_is_known(x.value);
}

static void index_range(struct lowering *g, struct indexer *indexer, struct range range)
{
    struct view *view = &indexer->selection.view;
    shape_push(g, &view->shape, range.count);
    view->axes[indexer->from].start = range.start;
    view->axes[indexer->from++].step[view->shape.rank - 1] = range.step;
}

static void index_whole_axes(struct lowering *g, struct indexer *indexer, int count)
{
    for (; count > 0; count--)
        index_range(g, indexer,
                    (struct range){0, 1, extent_of(indexer->selection.x, indexer->from)});
}

static void index_slice(struct lowering *g, struct indexer *indexer, struct term slice)
{
    struct subscript *selection = &indexer->selection;
    int64_t extent = extent_of(selection->x, indexer->from);
    struct array start;
    struct range range = range_from(g, slice, extent, &start);
    int64_t reach = (range.count - 1) * range.step, span = (reach < 0 ? -reach : reach) + 1;
    /* If a bound is fixed, the count fixes the other. */
    if (is_variable(slice.items[0]) && is_variable(slice.items[1]) && may_move(g, selection->x) &&
        range.count > 0 && span < extent) {
        range.start = reach < 0 ? -reach : 0;
        selection->moving[indexer->from] =
            (struct moving_start){subtract(g, start, weak_int(g, range.start)), span};
    } else if (range.count > 0) {
        range.start = pinned_int(g, start);
    }
    index_range(g, indexer, range);
}

static void index_integer(struct lowering *g, struct indexer *indexer, struct term item)
{
    struct subscript *selection = &indexer->selection;
    int axis = indexer->from++;
    int64_t extent = extent_of(selection->x, axis);
    if (is_variable(item) && may_move(g, selection->x))
        selection->moving[axis] = (struct moving_start){checked_indices(g, item.array, extent), 1};
    else
        selection->view.axes[axis].start = as_position(g, item, extent);
}

/* Leaves the next `count` axes of x whole in the view, to be gathered. With none, it adds one. */
static void mark_gathered(struct lowering *g, struct indexer *indexer, int count)
{
    struct subscript *selection = &indexer->selection;
    selection->gathered |= ((1U << (count ? count : 1)) - 1) << selection->view.shape.rank;
    if (count == 0)
        shape_push(g, &selection->view.shape, 1);
    index_whole_axes(g, indexer, count);
}

static void require_broadcast(struct lowering *g, struct array a, struct array b)
{
    for (int back = 1; back <= rank_of(a) && back <= rank_of(b); back++) {
        int64_t first = extent_of(a, -back), second = extent_of(b, -back);
        if (first != second && first != 1 && second != 1)
            refuse_as(g, ERROR_INDEX, "index arrays of shapes %s and %s do not broadcast",
                      SHAPE_TEXT(a), SHAPE_TEXT(b));
    }
}

/* The indices are into the next `count` axes of x, taken as one. */
static void index_indices(struct lowering *g, struct indexer *indexer, struct array indices,
                          int count)
{
    struct subscript *selection = &indexer->selection;
    int64_t extent = count_along(selection->x, ((1U << count) - 1) << indexer->from);
    int64_t stride = count_along(selection->x, ~0U << (indexer->from + count));
    struct array positions = multiply(g, indices, weak_int(g, stride));
    if (selection->gathered) {
        require_broadcast(g, selection->indices, indices);
        indices = add(g, multiply(g, selection->indices, weak_int(g, extent)), indices);
        positions = add(g, selection->positions, positions);
    }
    selection->indices = indices;
    selection->positions = positions;
    mark_gathered(g, indexer, count);
}

static void index_mask(struct lowering *g, struct indexer *indexer, struct array mask)
{
    struct subscript *selection = &indexer->selection;
    for (int axis = 0; axis < rank_of(mask); axis++)
        if (extent_of(mask, axis) != extent_of(selection->x, indexer->from + axis))
            refuse_as(g, ERROR_INDEX, "a mask of shape %s does not match shape %s from axis %d on",
                      SHAPE_TEXT(mask), SHAPE_TEXT(selection->x), indexer->from);
    if (!indexer->keeps_mask) {
        index_indices(g, indexer, true_positions(g, mask), rank_of(mask));
        return;
    }
    selection->mask = rank_of(mask) ? mask : flatten(g, mask);
    mark_gathered(g, indexer, rank_of(mask));
}

static bool is_mask(struct term item)
{
    return item.is == TERM_ARRAY && kind_of(item.array) == KIND_BOOL;
}

static bool is_index_array(struct term item)
{
    return is_mask(item) || (item.is == TERM_ARRAY && number_type(item) == SCALAR_COUNT);
}

/* An integer, an array of them, or a mask, which is item `at` of the index. */
static void index_advanced(struct lowering *g, struct indexer *indexer, struct term item, int at)
{
    struct subscript *selection = &indexer->selection;
    if (indexer->end == 0)
        selection->axis = selection->view.shape.rank;
    indexer->apart |= indexer->end != 0 && indexer->end != at;
    indexer->end = at + 1;

    if (is_mask(item)) {
        index_mask(g, indexer, item.array);
    } else if (is_index_array(item)) {
        int64_t extent = extent_of(selection->x, indexer->from);
        index_indices(g, indexer, checked_indices(g, as_integers(g, item), extent), 1);
    } else {
        index_integer(g, indexer, item);
    }
}

/* An item of an index, with lists and booleans made into arrays. */
static struct term as_index_item(struct lowering *g, struct term item)
{
    if (is_sequence(item) || number_type(item) == SCALAR_BOOL)
        item = array_term(as_array(g, item));
    item.name = "an index";
    bool whole = item.is == TERM_NUMBER && item.type == SCALAR_DOUBLE &&
                 item.number.d == __builtin_floor(item.number.d);
    if (item.is == TERM_TEXT || item.is == TERM_KERNEL ||
        (item.is == TERM_NUMBER && is_floating(item) && !whole) ||
        (is_floating(item) && is_index_array(item) && size_of(item.array) > 0))
        refuse_term(g, ERROR_INDEX, item, "made of integers or booleans");
    return item;
}

struct subscript select_index(struct lowering *g, struct array x, struct term index,
                              bool keeps_mask)
{
    int count = index.is == TERM_TUPLE ? index.count : 1, named = 0, ellipses = 0, arrays = 0;
    struct term *items = arena_new(g->arena, struct term, count);
    for (int i = 0; i < count; i++) {
        struct term item = items[i] =
            as_index_item(g, index.is == TERM_TUPLE ? index.items[i] : index);
        ellipses += item.is == TERM_ELLIPSIS;
        arrays += is_index_array(item);
        named += is_mask(item) ? rank_of(item.array) : item.is != TERM_ELLIPSIS && !is_none(item);
    }
    if (ellipses > 1)
        refuse_as(g, ERROR_INDEX, "an index can have only one '...'");
    if (named > rank_of(x))
        refuse_as(g, ERROR_INDEX, "%d indices are too many for shape %s", named, SHAPE_TEXT(x));

    struct indexer indexer = {.selection.x = x, .keeps_mask = keeps_mask && arrays == 1};
    for (int i = 0; i < count; i++) {
        if (is_none(items[i]))
            shape_push(g, &indexer.selection.view.shape, 1);
        else if (items[i].is == TERM_ELLIPSIS)
            index_whole_axes(g, &indexer, rank_of(x) - named);
        else if (items[i].is == TERM_SLICE)
            index_slice(g, &indexer, items[i]);
        else
            index_advanced(g, &indexer, items[i], i);
    }
    index_whole_axes(g, &indexer, rank_of(x) - indexer.from);
    if (indexer.apart)
        indexer.selection.axis = 0;
    return indexer.selection;
}

struct term index_along(struct lowering *g, struct term item, int axis)
{
    struct term items[MAX_RANK];
    for (int i = 0; i < axis; i++) {
        items[i] = tuple_term(g, (struct term[3]){{.is = TERM_NONE}}, 3);
        items[i].is = TERM_SLICE;
    }
    items[axis] = item;
    return tuple_term(g, items, axis + 1);
}

/* ---- Reading ---- */

struct array selection_view(struct lowering *g, const struct subscript *selection)
{
    struct array x = selection->x;
    for (int axis = 0; axis < rank_of(x); axis++) {
        const struct moving_start *moving = &selection->moving[axis];
        if (!moving->start.value)
            continue;
        struct value slice = {.primitive = PRIM_SLICE,
                              .type = x.value->type,
                              .shape = *shape_of(x),
                              OPERANDS(x.value, moving->start.value),
                              .axis = axis};
        slice.shape.extent[axis] = moving->span;
        x.value = build_value(g, slice);
    }
    return take_view(g, x, &selection->view);
}

struct array selection_read(struct lowering *g, const struct subscript *selection)
{
    struct array x = selection_view(g, selection);
    if (!selection->gathered)
        return x;
    return gather(g, merge_axes(g, x, selection->gathered, selection->axis), selection->axis,
                  selection->indices);
}

void require_indices_along(struct lowering *g, struct array indices, struct array x)
{
    if (kind_of(indices) != KIND_INT)
        refuse_as(g, ERROR_INDEX, "indices must be made of integers");
    if (rank_of(indices) != rank_of(x))
        refuse(g, "indices of shape %s must have as many axes as shape %s", SHAPE_TEXT(indices),
               SHAPE_TEXT(x));
}

struct array within_range(struct lowering *g, struct term given, int64_t extent, struct term mode)
{
    enum { RAISE, WRAP, CLIP } choice = as_choice(g, mode, "raise wrap clip");
    struct array indices = as_array(g, given);
    indices = kind_of(indices) == KIND_BOOL ? as_index(to_kind(g, indices, KIND_INT))
                                            : as_integers(g, given);
    if (extent == 0 && size_of(indices) > 0)
        refuse(g, "no index is in range for a length of 0");
    if (choice == WRAP)
        return apply(g, "remainder", indices, weak_int(g, extent));
    struct array clipped = apply(g, "clip", indices, weak_int(g, 0), weak_int(g, extent - 1));
    if (choice == CLIP)
        return clipped;
    struct array outside = apply(g, "not_equal", clipped, indices);
    if (!value_is_known(outside.value))
        add_check(g, clipped.value, count_true(g, outside), true, "indices are out of range");
    else if (known_true(g, outside) && size_of(outside) > 0)
        refuse(g, "an index is out of range for a length of %" PRId64, extent);
    return clipped;
}
