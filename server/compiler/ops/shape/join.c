/* Ops that join arrays, split them, and repeat their elements. */
#include "server/compiler/ops/shape/join.h"

#include <inttypes.h>
#include <string.h>

#include "server/compiler/ops/indexing/masks.h"
#include "server/compiler/timing/timing_rules.h"

/* ---- Joining ---- */

/* An array stands for the list of its rows. Joining those is a view, however many there are. */
static struct array as_rows(struct lowering *g, struct term x)
{
    struct array rows = as_array(g, x);
    if (rank_of(rows) == 0 || extent_of(rows, 0) == 0)
        refuse_argument(g, x, "a sequence of arrays");
    return rows;
}

/* Of NumPy's joins, only concatenate leaves a Python scalar weak. */
static struct array as_part(struct lowering *g, struct term x)
{
    return strcmp(g->op->name, "concatenate") == 0 ? as_array(g, x) : as_typed_array(g, x);
}

static struct array *as_parts(struct lowering *g, struct term x, int *count)
{
    if (item_count(x) == 0 || item_count(x) > GRAPH_MAX_NODES)
        refuse(g, "%s must list from 1 to %d arrays", x.name, GRAPH_MAX_NODES);
    *count = (int)item_count(x);
    struct array *parts = arena_new(g->arena, struct array, *count);
    for (int i = 0; i < *count; i++)
        parts[i] = as_part(g, item_at(g, x, i));
    return parts;
}

struct array join_parts(struct lowering *g, struct array *parts, int count, int axis)
{
    const struct timing *merged = NULL;
    struct array joined =
        concatenate(g, arena_copy(g->arena, parts, count * sizeof *parts), count, axis);
    for (int64_t i = 0, before = 0; i < count; before += extent_of(parts[i++], axis))
        if (extent_of(parts[i], axis))
            merged = timing_merge(g, merged, timing_delay(g, parts[i].timing, axis, before), true);
    joined.timing = merged;
    return joined;
}

/* The parts are converted before they are joined, so that none passes through their common dtype.
 * As in NumPy, they may not go to a lower kind. */
static void convert_parts(struct lowering *g, struct array *parts, int count, struct term dtype)
{
    for (int i = 0; !is_none(dtype) && i < count; i++) {
        enum dtype wanted = as_dtype(g, dtype);
        if (kind_of(parts[i]) > scalar_kind(dtype_scalar(wanted)))
            refuse_as(g, ERROR_TYPE, "%s cannot hold %s; convert it with astype",
                      dtypes[wanted].name, dtypes[natural_type(parts[i]).dtype].name);
        const struct timing *timing = parts[i].timing;
        parts[i] = with_dtype(g, parts[i], dtype).array;
        parts[i].timing = timing;
    }
}

static struct term lower_concatenate(struct lowering *g, const struct term *arg)
{
    int count, axis = 0;
    if (!is_sequence(arg[0])) {
        struct array rows = as_rows(g, arg[0]);
        convert_parts(g, &rows, 1, arg[2]);
        if (is_none(arg[1]))
            return array_term(flatten(g, rows));
        axis = as_axis(g, arg[1], rank_of(rows) - 1);
        return array_term(merge_axes(g, rows, 1U | 2U << axis, axis));
    }
    struct array *parts = as_parts(g, arg[0], &count);
    convert_parts(g, parts, count, arg[2]);
    for (int i = count - 1; i >= 0; i--)
        parts[i] = as_array_along(g, array_term(parts[i]), arg[1], &axis);
    return array_term(join_parts(g, parts, count, axis));
}

static struct term lower_stack(struct lowering *g, const struct term *arg)
{
    if (!is_sequence(arg[0])) {
        struct array rows = as_rows(g, arg[0]);
        convert_parts(g, &rows, 1, arg[2]);
        return array_term(move_axis(g, rows, 0, as_axis(g, arg[1], rank_of(rows))));
    }
    int count;
    struct array *parts = as_parts(g, arg[0], &count);
    convert_parts(g, parts, count, arg[2]);
    return array_term(stack(g, parts, count, as_axis(g, arg[1], rank_of(parts[0]) + 1)));
}

/* The first three are also the axis that they usually work along. */
enum direction { VERTICAL, HORIZONTAL, DEPTH, COLUMNS };

/* Gives a part the axes that the direction needs. The first `leading` axes are not the part's. */
static struct array orient(struct lowering *g, struct array part, enum direction direction,
                           int leading)
{
    while (rank_of(part) - leading < (direction == VERTICAL || direction == DEPTH ? 2 : 1))
        part = expand(g, part, 1U << leading);
    int rank = rank_of(part) - leading;
    bool grows = (direction == DEPTH && rank == 2) || (direction == COLUMNS && rank == 1);
    return grows ? expand(g, part, 1U << rank_of(part)) : part;
}

static struct term lower_directed_stack(struct lowering *g, const struct term *arg)
{
    enum direction direction = g->op->variant;
    bool is_rows = !is_sequence(arg[0]);
    int count = 1;
    struct array rows = is_rows ? as_rows(g, arg[0]) : (struct array){0};
    struct array *parts = is_rows ? &rows : as_parts(g, arg[0], &count);
    if (direction == VERTICAL || direction == HORIZONTAL)
        convert_parts(g, parts, count, arg[1]);
    for (int i = 0; i < count; i++)
        parts[i] = orient(g, parts[i], direction, is_rows);
    int axis = direction == COLUMNS ? 1 : rank_of(parts[0]) - is_rows == 1 ? 0 : (int)direction;
    return array_term(is_rows ? merge_axes(g, rows, 1U | 2U << axis, axis)
                              : join_parts(g, parts, count, axis));
}

static struct term lower_append(struct lowering *g, const struct term *arg)
{
    return lower_concatenate(g, (struct term[]){tuple_term(g, arg, 2), arg[2], {0}});
}

/* Joins lists nested `depth` deep, the innermost along the last axis. `budget` counts down the
 * items, since a few nodes can nest into very many. */
static struct array join_blocks(struct lowering *g, struct term x, int depth, int *budget)
{
    if (x.is == TERM_TUPLE)
        refuse_as(g, ERROR_TYPE, "blocks must be arranged in lists, not in tuples");
    if ((x.is == TERM_LIST) != (depth > 0))
        refuse(g, "the lists of blocks are not all nested equally deep");
    if (depth == 0)
        return as_part(g, x);
    if (x.count == 0)
        refuse(g, "a list of blocks must not be empty");
    if ((*budget -= x.count) < 0)
        arena_fail(g->arena, STATUS_LIMIT, "there may be at most %d blocks", GRAPH_MAX_NODES);
    struct array *parts = arena_new(g->arena, struct array, x.count);
    int rank = depth;
    for (int i = 0; i < x.count; i++) {
        parts[i] = join_blocks(g, item_at(g, x, i), depth - 1, budget);
        rank = rank_of(parts[i]) > rank ? rank_of(parts[i]) : rank;
    }
    for (int i = 0; i < x.count; i++)
        parts[i] = at_least_rank(g, parts[i], rank);
    return join_parts(g, parts, x.count, rank - depth);
}

static struct term lower_block(struct lowering *g, const struct term *arg)
{
    struct shape nesting = {0};
    for (struct term x = arg[0]; x.is == TERM_LIST; x = x.count ? *x.items : int_term(0))
        shape_push(g, &nesting, x.count);
    return array_term(join_blocks(g, arg[0], nesting.rank, &(int){GRAPH_MAX_NODES}));
}

/* ---- Splitting ---- */

/* As the bound of a slice: a negative one counts from the end, and it is clamped to the axis. */
static int64_t as_bound(struct lowering *g, struct term x, int64_t extent)
{
    int64_t bound = as_int(g, x);
    bound += bound < 0 ? extent : 0;
    return bound < 0 ? 0 : bound > extent ? extent : bound;
}

static struct term split(struct lowering *g, struct array x, struct term cuts, int axis, bool equal)
{
    int64_t extent = extent_of(x, axis);
    bool listed = is_sequence(cuts) || rank_of(as_array(g, cuts)) > 0;
    int64_t count = listed ? item_count(cuts) + 1 : as_size(g, cuts, 1);
    if (!listed && equal && extent % count)
        refuse(g, "%" PRId64 " elements do not split into %" PRId64 " equal parts; use array_split",
               extent, count);
    struct term *items, parts = new_list(g, count, &items);
    for (int64_t i = 0, start = 0; i < count; i++) {
        int64_t stop = i == count - 1 ? extent
                       : listed       ? as_bound(g, item_at(g, cuts, i), extent)
                                      : start + extent / count + (i < extent % count);
        items[i] = array_term(slice(g, x, axis, start, stop > start ? stop - start : 0));
        start = stop;
    }
    return parts;
}

static struct term lower_split(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    return split(g, x, arg[1], as_axis(g, arg[2], rank_of(x)), g->op->variant);
}

static struct term lower_directed_split(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    int least = (int[]){[VERTICAL] = 2, [HORIZONTAL] = 1, [DEPTH] = 3}[g->op->variant];
    if (rank_of(x) < least)
        refuse(g, "it needs at least %d axes, not shape %s", least, SHAPE_TEXT(x));
    return split(g, x, arg[1], rank_of(x) == 1 ? 0 : g->op->variant, true);
}

static struct term lower_unstack(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    int axis = as_axis(g, arg[1], rank_of(x));
    struct term *items, parts = new_tuple(g, extent_of(x, axis), &items);
    for (int i = 0; i < parts.count; i++)
        items[i] = array_term(select_at(g, x, axis, i));
    return parts;
}

/* ---- Repeating ---- */

static struct term lower_tile(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    struct shape repeats = as_shape(g, arg[1]);
    x = at_least_rank(g, x, repeats.rank);
    for (int i = 0, axis = rank_of(x) - repeats.rank; i < repeats.rank; i++, axis++) {
        int64_t count = extent_product(g, extent_of(x, axis), repeats.extent[i]);
        x = stride(g, x, axis, 0, 1, count, BOUNDARY_WRAP);
    }
    return array_term(x);
}

static struct term lower_repeat(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_array_along(g, arg[0], arg[2], &axis);
    if (item_count(arg[1]) != 1) {
        struct array counts = as_vector(g, arg[1]);
        if (size_of(counts) != extent_of(x, axis))
            refuse(g, "%" PRId64 " repeats do not fit a length of %" PRId64, size_of(counts),
                   extent_of(x, axis));
        counts =
            kind_of(counts) == KIND_BOOL ? to_kind(g, counts, KIND_INT) : as_integers(g, arg[1]);
        return array_term(gather(g, x, axis, repeated_positions(g, counts)));
    }
    struct term times = item_at(g, arg[1], 0);
    x = expand(g, x, 2U << axis);
    struct shape shape = *shape_of(x);
    shape.extent[axis + 1] = as_size(g, times, 0);
    return array_term(merge_axes(g, broadcast(g, x, checked_shape(g, &shape)), 3U << axis, axis));
}

static struct term lower_resize(struct lowering *g, const struct term *arg)
{
    struct array x = flatten(g, as_array(g, arg[0]));
    struct shape shape = as_shape(g, arg[1]);
    x = size_of(x) ? stride(g, x, 0, 0, 1, shape_count(&shape), BOUNDARY_WRAP)
                   : zero_extend(g, x, 0, 0, shape_count(&shape));
    return array_term(reshape(g, x, &shape));
}

#define CUTS "ary, indices_or_sections"

static const struct op ops[] = {
    ROW("concatenate", "arrays, axis=0, dtype=None", lower_concatenate,
        "Joins arrays along an axis.", .aliases = "concat"),
    ROW("stack", "arrays, axis=0, dtype=None", lower_stack, "Joins arrays along a new axis.",
        .timing = time_stack),
    ROW("vstack", "tup, dtype=None", lower_directed_stack,
        "Joins along axis 0, with vectors as rows.", .variant = VERTICAL),
    ROW("hstack", "tup, dtype=None", lower_directed_stack,
        "Joins along axis 1, or vectors end to end.", .variant = HORIZONTAL),
    ROW("dstack", "tup", lower_directed_stack, "Joins along axis 2, after atleast_3d.",
        .variant = DEPTH),
    ROW("column_stack", "tup", lower_directed_stack, "Joins along axis 1, with vectors as columns.",
        .variant = COLUMNS),
    ROW("block", "arrays", lower_block,
        "Joins nested lists of blocks, the innermost along the last axis."),
    ROW("append", "arr, values, axis=None", lower_append, "arr followed by values."),
    ROW("split", CUTS ", axis=0", lower_split,
        "A list of that many equal parts, or of the parts between indices.", .variant = true),
    ROW("array_split", CUTS ", axis=0", lower_split,
        "split, where parts may differ in length by one."),
    ROW("vsplit", CUTS, lower_directed_split, "split along axis 0.", .variant = VERTICAL),
    ROW("hsplit", CUTS, lower_directed_split, "split along axis 1, or of a vector.",
        .variant = HORIZONTAL),
    ROW("dsplit", CUTS, lower_directed_split, "split along axis 2.", .variant = DEPTH),
    ROW("unstack", "x, axis=0", lower_unstack, "A tuple of the slices along an axis."),
    ROW("tile", "x|A, reps|repetitions", lower_tile, "Repeats the whole of x along each axis."),
    ROW("repeat", "x|a, repeats, axis=None", lower_repeat,
        "Repeats each element along an axis, all equally or each by its own count."),
    ROW("resize", "a, new_shape", lower_resize,
        "Fills a shape with a's elements, starting again when they run out."),
    {0},
};

const struct family join_family = {"Joining, splitting and padding", ops, time_as_lowered};
