/* NumPy's insert and delete. Each works out which element goes where, and gathers. */
#include <inttypes.h>
#include <stdlib.h>

#include "server/compiler/arrays/order.h"
#include "server/compiler/ops/indexing/masks.h"
#include "server/compiler/ops/shape/join.h"
#include "server/compiler/timing/timing_rules.h"

struct listed_index {
    int64_t index;
    int listed_at;
};

static int compare_listed(const void *first, const void *second)
{
    const struct listed_index *a = first, *b = second;
    return a->index != b->index ? (a->index < b->index ? -1 : 1) : a->listed_at - b->listed_at;
}

/* The indices that a slice of an axis stands for. */
static struct array sliced_indices(struct lowering *g, struct term slice, int64_t extent)
{
    return call_op(g, "getitem", array_term(iota(g, extent)), slice).array;
}

/* Reads an index, a list of them or a mask, one by one, and sorts the indices. They may
 * go up to `last`. */
static struct listed_index *read_indices(struct lowering *g, struct term x, int64_t extent,
                                         int64_t last, int *count)
{
    struct array listed = x.is == TERM_SLICE ? sliced_indices(g, x, extent) : as_array(g, x);
    bool mask = kind_of(listed) == KIND_BOOL;
    if (size_of(listed) > 0 && kind_of(listed) > KIND_INT)
        refuse_as(g, ERROR_INDEX, "%s must be made of integers", x.name);
    if (size_of(listed) > MAX_LISTED_ITEMS)
        arena_fail(g->arena, STATUS_LIMIT, "%s lists over %d indices", x.name, MAX_LISTED_ITEMS);
    listed = flatten(g, listed);
    struct listed_index *sorted = arena_new(g->arena, struct listed_index, size_of(listed));
    *count = 0;
    for (int i = 0; i < size_of(listed); i++) {
        struct term item = array_term(select_at(g, listed, 0, i));
        item.name = x.name;
        int64_t index = as_int(g, item);
        if (mask && !index)
            continue;
        index = mask ? i : index;
        if (index < -extent || index > last)
            refuse_as(g, ERROR_INDEX, "index %" PRId64 " is out of range for a length of %" PRId64,
                      index, extent);
        sorted[*count] = (struct listed_index){index < 0 ? index + extent : index, *count};
        ++*count;
    }
    qsort(sorted, *count, sizeof *sorted, compare_listed);
    return sorted;
}

/* For each index below `length`, how many of the sorted numbers do not exceed it. */
static struct array count_up_to(struct lowering *g, struct term sorted, int64_t length)
{
    struct term right = {.is = TERM_TEXT, .text = "right"};
    return call_op(g, "searchsorted", sorted, array_term(iota(g, length)), right).array;
}

/* Whether only the run will tell its values. */
static bool is_computed(struct array x)
{
    return !value_is_known(x.value) && x.value->primitive != PRIM_TABLE;
}

/* The indices of an axis that are not among `gone`, which are indices or a mask. */
static struct array remaining_indices(struct lowering *g, struct term gone, int64_t extent)
{
    struct term all = array_term(filled(g, KIND_BOOL, 1, SHAPE(extent)));
    struct term no = array_term(filled(g, KIND_BOOL, 0, NO_AXES));
    return true_positions(g, call_op(g, "setitem", all, gone, no).array);
}

static struct term lower_delete(struct lowering *g, const struct term *arg)
{
    int axis, count;
    struct array x = as_array_along(g, arg[0], arg[2], &axis), gone;
    int64_t extent = extent_of(x, axis);
    if (arg[1].is == TERM_SLICE) {
        gone = sliced_indices(g, arg[1], extent);
        if (!is_none(arg[1].items[2]) && as_int(g, arg[1].items[2]) < 0)
            gone = reverse(g, gone, 0);
    } else {
        struct array listed = as_array(g, arg[1]);
        if (kind_of(listed) == KIND_BOOL && !shape_equal(shape_of(listed), SHAPE(extent)))
            refuse(g, "a mask must have shape (%" PRId64 ",), not %s", extent, SHAPE_TEXT(listed));
        if (is_computed(listed))
            return array_term(gather(g, x, axis, remaining_indices(g, array_term(listed), extent)));
        struct listed_index *sorted = read_indices(g, arg[1], extent, extent - 1, &count);
        struct term *items, distinct = new_list(g, count, &items);
        distinct.count = 0;
        for (int i = 0; i < count; i++)
            if (i == 0 || sorted[i].index != sorted[i - 1].index)
                items[distinct.count++] = int_term(sorted[i].index);
        gone = as_integers(g, distinct);
    }
    /* An element of the result skips each deleted one that has no more kept ones before it. */
    int64_t kept = extent - size_of(gone);
    struct array kept_before = subtract(g, gone, iota(g, size_of(gone)));
    struct array skipped = count_up_to(g, array_term(kept_before), kept);
    return array_term(gather(g, x, axis, add(g, iota(g, kept), skipped)));
}

/* x with one slice of the values before each of the points, which are in range and not negative. */
static struct array insert_each(struct lowering *g, struct array x, struct array values, int axis,
                                struct array points)
{
    int64_t extent = extent_of(x, axis), count = size_of(points), total = extent + count;
    struct array order = argsort(g, points, 0, false);
    struct array positions = add(g, gather(g, points, 0, order), iota(g, count));
    struct array sources = add(g, order, weak_int(g, extent));
    struct array index = iota(g, total), inserted = count_up_to(g, array_term(positions), total);
    struct array latest = subtract(g, inserted, weak_int(g, 1));
    struct array is_new = apply(g, "equal", gather(g, positions, 0, latest), index);
    index = where(g, is_new, gather(g, sources, 0, latest), subtract(g, index, inserted));
    return gather(g, concatenate(g, ARRAYS(x, values), axis), axis, index);
}

/* An index, a list of them, a slice or a mask, as a vector of indices from 0 to `extent`. */
static struct array insertion_points(struct lowering *g, struct term x, int64_t extent)
{
    struct array listed = x.is == TERM_SLICE ? sliced_indices(g, x, extent) : as_array(g, x);
    if (size_of(listed) > 0 && kind_of(listed) > KIND_INT)
        refuse_as(g, ERROR_INDEX, "%s must be made of integers", x.name);
    if (!is_computed(listed)) {
        int count;
        struct listed_index *sorted = read_indices(g, x, extent, extent, &count);
        struct term *items, points = new_list(g, count, &items);
        for (int i = 0; i < count; i++)
            items[sorted[i].listed_at] = int_term(sorted[i].index);
        return as_integers(g, points);
    }
    listed = kind_of(listed) == KIND_BOOL ? true_positions(g, listed)
                                          : flatten(g, as_integers(g, array_term(listed)));
    struct array zero = weak_int(g, 0), end = weak_int(g, extent);
    struct array points = where(g, apply(g, "less", listed, zero), add(g, listed, end), listed);
    struct array inside = apply(g, "clip", points, zero, end);
    add_check_as(g, ERROR_INDEX, inside.value, count_true(g, apply(g, "not_equal", points, inside)),
                 "indices are out of range");
    return inside;
}

static struct term lower_insert(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_array_along(g, arg[0], arg[3], &axis);
    struct array values = at_least_rank(g, in_dtype_of(g, as_array(g, arg[2]), x), rank_of(x));
    int64_t extent = extent_of(x, axis);
    int index_rank = arg[1].is == TERM_SLICE ? 1 : rank_of(as_array(g, arg[1]));
    if (index_rank > 1)
        refuse_argument(g, arg[1], "an index or a list of them");
    struct array points = insertion_points(g, arg[1], extent);
    int64_t count = size_of(points);
    if (count == 0)
        return array_term(x);

    /* A single point takes any number of slices. */
    if (index_rank == 0)
        values = move_axis(g, values, 0, axis);
    struct shape shape = *shape_of(x);
    shape.extent[axis] = count == 1 ? extent_of(values, axis) : count;
    values = broadcast(g, values, checked_shape(g, &shape));
    if (shape.extent[axis] == 0)
        return array_term(x);
    if (count > 1 || is_computed(points))
        return array_term(
            insert_each(g, x, values, axis, broadcast(g, points, SHAPE(shape.extent[axis]))));
    int64_t at = as_int(g, array_term(reshape(g, points, NO_AXES)));
    return array_term(join_parts(
        g, ARRAYS(slice(g, x, axis, 0, at), values, slice(g, x, axis, at, extent - at)), axis));
}

static const struct op ops[] = {
    ROW("insert", "arr, obj, values, axis=None", lower_insert,
        "arr with values before the indices obj."),
    ROW("delete", "arr, obj, axis=None", lower_delete, "arr without the indices obj."),
    {0},
};

const struct family insert_family = {"Joining, splitting and padding", ops, time_as_lowered};
