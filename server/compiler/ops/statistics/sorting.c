/* Sorting, selecting and searching. */
#include <inttypes.h>

#include "server/compiler/arrays/order.h"
#include "server/compiler/graph/op.h"

enum { VALUES, INDICES };

/* As in NumPy, the indices of a 0-d array are those of a vector of one. */
static struct array as_lines(struct lowering *g, struct term x, struct term axis, int *resolved)
{
    if (g->op->variant == INDICES && rank_of(as_array(g, x)) == 0)
        x = array_term(flatten(g, as_array(g, x)));
    return as_array_along(g, x, axis, resolved);
}

static void require_no_fields(struct lowering *g, struct term order)
{
    if (!is_none(order))
        refuse(g, "order must be None, since arrays have no fields");
}

/* Every sort is stable, so `kind` and `stable` change nothing. */
static struct term lower_sort(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_lines(g, arg[0], arg[1], &axis);
    if (!is_none(arg[2]))
        as_choice(g, arg[2], "quicksort mergesort heapsort stable");
    require_no_fields(g, arg[3]);
    if (!is_none(arg[2]) && !is_none(arg[4]))
        refuse(g, "give kind or stable, not both");
    bool descending = as_bool(g, arg[5]);
    if (g->op->variant == INDICES)
        return array_term(argsort(g, x, axis, descending));
    x = sort(g, x, axis);
    return array_term(descending ? reverse(g, x, axis) : x);
}

static struct term lower_partition(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_lines(g, arg[0], arg[2], &axis), kth = as_integers(g, arg[1]);
    as_choice(g, arg[3], "introselect");
    require_no_fields(g, arg[4]);
    if (rank_of(kth) > 1)
        refuse_argument(g, arg[1], "an integer or a vector of them");
    struct array length = weak_int(g, extent_of(x, axis));
    struct array outside = apply(g, "logical_or", apply(g, "greater_equal", kth, length),
                                 apply(g, "less", kth, apply(g, "negative", length)));
    kth = as_index(kth);
    kth = where(g, apply(g, "less", kth, weak_int(g, 0)), add(g, kth, length), kth);
    struct array result = partition(g, x, axis, kth, g->op->variant == INDICES);
    if (size_of(x) > 0)
        require_none(g, outside, result, "values of kth are out of range");
    return array_term(result);
}

static struct term lower_top_k(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_array_along(g, arg[0], arg[2], &axis);
    int64_t k = as_size(g, arg[1], 0);
    if (k > extent_of(x, axis))
        refuse(g, "k is %" PRId64 ", but the axis has only %" PRId64 " elements", k,
               extent_of(x, axis));
    int last = rank_of(x) - 1;
    struct array indices = move_axis(g, top_indices(g, move_axis(g, x, axis, last), k), last, axis);
    struct array values = gather_along(g, x, axis, indices);
    return pair_term(g, values, indices);
}

static struct term lower_searchsorted(struct lowering *g, const struct term *arg)
{
    struct array sorted = as_vector(g, arg[0]);
    bool right = as_choice(g, arg[2], "left right");
    if (!is_none(arg[3])) {
        struct array sorter = as_integers(g, arg[3]);
        if (rank_of(sorter) != 1 || size_of(sorter) != size_of(sorted))
            refuse(g, "sorter has shape %s, but x has %s", SHAPE_TEXT(sorter), SHAPE_TEXT(sorted));
        sorted = gather(g, sorted, 0, checked_indices(g, sorter, size_of(sorted)));
    }
    return array_term(search_sorted(g, sorted, as_typed_array(g, arg[1]), right));
}

#define SORT "x|a, axis=-1, kind=None, order=None, stable=None, descending=False"
#define PARTITION "x|a, kth, axis=-1, kind='introselect', order=None"

static const struct op ops[] = {
    ROW("sort", SORT, lower_sort, "The values in rising order, NaN last.", .variant = VALUES),
    ROW("argsort", SORT, lower_sort, "The indices that sort x. Equal values keep their order.",
        .variant = INDICES),
    ROW("partition", PARTITION, lower_partition,
        "x with no greater value before index kth, and no smaller one after it.",
        .variant = VALUES),
    ROW("argpartition", PARTITION, lower_partition, "The indices that partition x.",
        .variant = INDICES),
    ROW("top_k", "x, k, axis=-1", lower_top_k,
        "The k greatest values and their indices, greatest first. NaN counts as the greatest."),
    ROW("searchsorted", "x|a, values|v, side='left', sorter=None", lower_searchsorted,
        "Where values would go in a sorted vector."),
    {0},
};

const struct family sorting_family = {"Sorting and searching", ops, NULL};
