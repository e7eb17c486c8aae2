/* Ops that choose each element of their result by an index or a condition of its own. */
#include "server/compiler/ops/indexing/selection.h"
#include "server/compiler/timing/timing_rules.h"

static struct term lower_take_along_axis(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_array_along(g, arg[0], arg[2], &axis), indices = as_array(g, arg[1]);
    require_indices_along(g, indices, x);
    indices = checked_indices(g, as_integers(g, arg[1]), extent_of(x, axis));
    return array_term(gather_along(g, x, axis, indices));
}

static struct term lower_ravel_multi_index(struct lowering *g, const struct term *arg)
{
    struct shape shape = as_shape(g, arg[1]);
    if (item_count(arg[0]) != shape.rank || (is_sequence(arg[2]) && arg[2].count != shape.rank))
        refuse(g, "multi_index, and a list of modes, must have an item for each of the %d axes",
               shape.rank);
    bool fortran = as_choice(g, arg[3], "C F");
    struct array flat = weak_int(g, 0);
    for (int i = 0; i < shape.rank; i++) {
        int axis = fortran ? shape.rank - 1 - i : i;
        struct term mode = is_sequence(arg[2]) ? item_at(g, arg[2], axis) : arg[2];
        struct array index = within_range(g, item_at(g, arg[0], axis), shape.extent[axis], mode);
        flat = add(g, multiply(g, flat, weak_int(g, shape.extent[axis])), index);
    }
    return array_term(flat);
}

/* The items of x, and then `last` if there is one, in their common dtype. */
static struct array *as_choices(struct lowering *g, struct term x, const struct term *last)
{
    int64_t count = item_count(x);
    if (count == 0 || count > GRAPH_MAX_NODES)
        refuse(g, "%s must list from 1 to %d arrays", x.name, GRAPH_MAX_NODES);
    struct array *choices = arena_new(g->arena, struct array, count + 1);
    for (int i = 0; i < count; i++)
        choices[i] = as_array(g, item_at(g, x, i));
    if (last)
        choices[count++] = as_array(g, *last);
    promote(g, KIND_BOOL, choices, (int)count);
    return choices;
}

/* An array stands for the list of its rows. Choosing among those takes one gather, where a list
 * takes a `where` for each item. */
static bool has_rows(struct lowering *g, struct term x)
{
    return !is_sequence(x) && rank_of(as_array(g, x)) > 0 && item_count(x) > 0;
}

/* rows[index[i]][i] at each position i. The index and a row are broadcast together. */
static struct array from_rows(struct lowering *g, struct array rows, struct array index)
{
    while (rank_of(rows) <= rank_of(index))
        rows = expand(g, rows, 1U << 1);
    return select_at(g, gather_along(g, rows, 0, at_least_rank(g, index, rank_of(rows))), 0, 0);
}

static struct term lower_choose(struct lowering *g, const struct term *arg)
{
    int64_t count = item_count(arg[1]);
    if (has_rows(g, arg[1]))
        return array_term(
            from_rows(g, as_array(g, arg[1]), within_range(g, arg[0], count, arg[2])));
    struct array *choices = as_choices(g, arg[1], NULL);
    struct array index = within_range(g, arg[0], count, arg[2]), chosen = choices[0];
    for (int i = 0; i < count; i++)
        chosen = where(g, apply(g, "equal", index, weak_int(g, i)), choices[i], chosen);
    return array_term(chosen);
}

static struct array as_condition(struct lowering *g, struct term x)
{
    if (kind_of(as_array(g, x)) != KIND_BOOL)
        refuse_type(g, x, "made of booleans");
    return as_array(g, x);
}

static struct term lower_select(struct lowering *g, const struct term *arg)
{
    int64_t count = item_count(arg[1]);
    if (item_count(arg[0]) != count)
        refuse(g, "condlist and choicelist must list as many arrays");
    if (has_rows(g, arg[0]) && has_rows(g, arg[1])) {
        struct array conditions = as_condition(g, arg[0]);
        struct array first = reduce(g, REDUCE_ARGMAX, conditions, 1U);
        return array_term(where(g, from_rows(g, conditions, first),
                                from_rows(g, as_array(g, arg[1]), first), as_array(g, arg[2])));
    }
    struct array *choices = as_choices(g, arg[1], &arg[2]), chosen = choices[count];
    for (int64_t i = count - 1; i >= 0; i--)
        chosen = where(g, as_condition(g, item_at(g, arg[0], i)), choices[i], chosen);
    return array_term(chosen);
}

static const struct op ops[] = {
    ROW("take_along_axis", "x|arr, indices, axis=-1", lower_take_along_axis,
        "From each line along an axis, the elements at that line's own indices.",
        .timing = time_as_lowered),
    ROW("choose", "a, choices, mode='raise'", lower_choose,
        "Each element from the choice that a numbers there."),
    ROW("select", "condlist, choicelist, default=0", lower_select,
        "Each element from the first choice whose condition holds there."),
    ROW("ravel_multi_index", "multi_index, dims, mode='raise', order='C'", lower_ravel_multi_index,
        "The flat indices that an index for each axis of a shape gives."),
    {0},
};

const struct family choice_family = {"Choosing elements", ops, NULL};
