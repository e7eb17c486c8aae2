/* Indexing, and the ops that make or use indices. */
#include <inttypes.h>

#include "server/compiler/ops/indexing/masks.h"
#include "server/compiler/ops/indexing/selection.h"
#include "server/compiler/timing/timing_rules.h"

/* ---- x[...] ---- */

/* A sequence of (name, value) pairs serves as a dictionary. */
static struct term look_up(struct lowering *g, struct term pairs, const char *name)
{
    const char *names = "";
    for (int i = 0; i < pairs.count; i++) {
        struct term pair = pairs.items[i];
        if (!is_sequence(pair) || pair.count != 2 || pair.items[0].is != TERM_TEXT)
            refuse_as(g, ERROR_TYPE, "a string can only index a sequence of (name, value) pairs");
        if (strcmp(pair.items[0].text, name) == 0)
            return pair.items[1];
        if (strlen(names) < sizeof(struct error))
            names = arena_format(g->arena, "%s '%.32s'", names, pair.items[0].text);
    }
    refuse_as(g, ERROR_INDEX, "there is no '%.64s' among the names:%s", name,
              *names ? names : " none");
}

static struct term index_sequence(struct lowering *g, struct term sequence, struct term index)
{
    if (index.is == TERM_TEXT)
        return look_up(g, sequence, index.text);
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
    int64_t extent = extent_of(x, axis);
    struct array indices = as_choice(g, arg[3], "raise wrap clip") == 0 || extent == 0
                               ? checked_indices(g, as_integers(g, arg[1]), extent)
                               : within_range(g, arg[1], extent, arg[3]);
    return array_term(gather(g, x, axis, indices));
}

static struct term lower_unravel_index(struct lowering *g, const struct term *arg)
{
    struct shape shape = as_shape(g, arg[1]);
    struct array indices = as_integers(g, arg[0]), zero = weak_int(g, 0);
    int64_t size = shape_count(&shape);
    /* Program text, unlike NumPy, counts a negative index from the end. */
    if (!g->graph->numpy_rules)
        indices =
            where(g, apply(g, "less", indices, zero), add(g, indices, weak_int(g, size)), indices);
    indices =
        within_range(g, array_term(indices), size, (struct term){.is = TERM_TEXT, .text = "raise"});
    struct term per_axis[MAX_RANK];
    if (as_choice(g, arg[2], "C F") == 0) {
        unravel(g, indices, &shape, per_axis);
        return tuple_term(g, per_axis, shape.rank);
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        struct array extent = weak_int(g, shape.extent[axis]);
        per_axis[axis] = array_term(apply(g, "remainder", indices, extent));
        indices = apply(g, "floor_divide", indices, extent);
    }
    return tuple_term(g, per_axis, shape.rank);
}

static const struct op ops[] = {
    ROW("getitem", "x, index", lower_getitem,
        "x[index], with integers, slices, None, ..., integer arrays and masks.",
        .timing = time_as_lowered),
    ROW("take", "x|a, indices, axis=None, mode='raise'", lower_take,
        "The elements at indices along an axis.", .timing = time_as_lowered),
    ROW("unravel_index", "indices, shape, order='C'", lower_unravel_index,
        "For each axis of a shape, where flat indices lie along it."),
    {0},
};

const struct family index_family = {"Indices", ops, NULL};
