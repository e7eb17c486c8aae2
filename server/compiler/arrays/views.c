/* Shapes, and the functions that move elements without changing them: views, joins and gathers. */
#include <inttypes.h>

#include "server/compiler/program/interval.h"
#include "server/compiler/timing/timing_ops.h"

/* ---- Shapes ---- */

void axes_push(struct axes *axes, int axis)
{
    axes->axis[axes->count++] = axis;
    axes->mask |= 1U << axis;
}

static void shape_insert(struct lowering *g, struct shape *shape, int axis, int64_t extent)
{
    if (shape->rank == MAX_RANK)
        arena_fail(g->arena, STATUS_LIMIT, "this needs more than %d axes", MAX_RANK);
    for (int later = shape->rank++; later > axis; later--)
        shape->extent[later] = shape->extent[later - 1];
    shape->extent[axis] = extent;
}

void shape_push(struct lowering *g, struct shape *shape, int64_t extent)
{
    shape_insert(g, shape, shape->rank, extent);
}

struct shape shape_without(const struct shape *shape, uint32_t axes)
{
    struct shape rest = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (!(axes >> axis & 1))
            rest.extent[rest.rank++] = shape->extent[axis];
    return rest;
}

struct shape broadcast_shapes(struct lowering *g, const struct shape *a, const struct shape *b)
{
    struct shape both = a->rank > b->rank ? *a : *b;
    for (int back = 1; back <= a->rank && back <= b->rank; back++) {
        int64_t first = a->extent[a->rank - back], second = b->extent[b->rank - back];
        if (first != second && first != 1 && second != 1)
            refuse(g, "shapes %s and %s do not broadcast", shape_text(a).text, shape_text(b).text);
        both.extent[both.rank - back] = first == 1 ? second : first;
    }
    return *checked_shape(g, &both);
}

static int64_t checked_extent(struct lowering *g, bool overflowed, int64_t extent)
{
    if (overflowed || extent > MAX_ELEMENTS)
        arena_fail(g->arena, STATUS_LIMIT, "the result is too large: over 2^56 elements");
    return extent;
}

int64_t extent_sum(struct lowering *g, int64_t a, int64_t b)
{
    bool overflowed = __builtin_add_overflow(a, b, &a);
    return checked_extent(g, overflowed, a);
}

int64_t extent_product(struct lowering *g, int64_t a, int64_t b)
{
    bool overflowed = __builtin_mul_overflow(a, b, &a);
    return checked_extent(g, overflowed, a);
}

/* ---- Views ---- */

struct view whole_view(const struct shape *shape)
{
    struct view view = {.shape = *shape};
    for (int axis = 0; axis < shape->rank; axis++)
        view.axes[axis].step[axis] = 1;
    return view;
}

struct array take_view(struct lowering *g, struct array x, const struct view *view)
{
    x.timing = timing_view(g, x, view);
    x.value = build_view(g, x.value, view);
    return x;
}

struct array broadcast(struct lowering *g, struct array x, const struct shape *shape)
{
    if (shape_equal(shape_of(x), shape))
        return x;
    struct view view = {.shape = *shape};
    for (int from = 0, axis = shape->rank - rank_of(x); from < rank_of(x); from++, axis++) {
        if (axis < 0 || (extent_of(x, from) != 1 && extent_of(x, from) != shape->extent[axis]))
            refuse(g, "shape %s does not broadcast to %s", SHAPE_TEXT(x), shape_text(shape).text);
        view.axes[from].step[axis] = 1;
    }
    return take_view(g, x, &view);
}

struct array reshape(struct lowering *g, struct array x, const struct shape *shape)
{
    x.timing = timing_reshape(g, x, shape);
    x.value = build_reshape(g, x.value, shape);
    return x;
}

struct array flatten(struct lowering *g, struct array x)
{
    return reshape(g, x, SHAPE(size_of(x)));
}

struct array expand(struct lowering *g, struct array x, uint32_t axes)
{
    struct view view = {0};
    for (int from = 0; from < rank_of(x) || axes >> view.shape.rank;) {
        int axis = view.shape.rank;
        shape_push(g, &view.shape, axes >> axis & 1 ? 1 : extent_of(x, from));
        if (!(axes >> axis & 1))
            view.axes[from++].step[axis] = 1;
    }
    return take_view(g, x, &view);
}

struct array along(struct lowering *g, struct array line, int axis, int rank)
{
    return expand(g, line, (1U << (rank - axis)) - 2);
}

struct array permute(struct lowering *g, struct array x, const int *order)
{
    struct view view = {.shape.rank = rank_of(x)};
    for (int axis = 0; axis < view.shape.rank; axis++) {
        view.shape.extent[axis] = extent_of(x, order[axis]);
        view.axes[order[axis]].step[axis] = 1;
    }
    return take_view(g, x, &view);
}

struct array move_axis(struct lowering *g, struct array x, int from, int to)
{
    int order[MAX_RANK] = {0};
    for (int axis = 0; axis < rank_of(x); axis++) {
        int position = axis - (axis > to); /* among the axes that stay */
        order[axis] = axis == to ? from : position + (position >= from);
    }
    return permute(g, x, order);
}

struct array reverse_axes(struct lowering *g, struct array x)
{
    int order[MAX_RANK] = {0};
    for (int axis = 0; axis < rank_of(x); axis++)
        order[axis] = rank_of(x) - 1 - axis;
    return permute(g, x, order);
}

struct array at_least_rank(struct lowering *g, struct array x, int rank)
{
    return rank > rank_of(x) ? expand(g, x, (1U << (rank - rank_of(x))) - 1) : x;
}

struct array merge_axes(struct lowering *g, struct array x, uint32_t axes, int position)
{
    struct axes order = {0};
    for (int axis = 0; order.count < position; axis++)
        if (!(axes >> axis & 1))
            axes_push(&order, axis);
    for (int axis = 0; axis < rank_of(x); axis++)
        if (axes >> axis & 1)
            axes_push(&order, axis);
    for (int axis = 0; axis < rank_of(x); axis++)
        if (!(order.mask >> axis & 1))
            axes_push(&order, axis);
    struct shape shape = shape_without(shape_of(x), axes);
    shape_insert(g, &shape, position, count_along(x, axes));
    return reshape(g, permute(g, x, order.axis), &shape);
}

struct array stride(struct lowering *g, struct array x, int axis, int64_t start, int64_t step,
                    int64_t count, enum boundary boundary)
{
    struct view view = whole_view(shape_of(x));
    view.shape.extent[axis] = count;
    view.axes[axis].start = start;
    view.axes[axis].step[axis] = step;
    view.axes[axis].boundary = boundary;
    return take_view(g, x, &view);
}

struct array slice(struct lowering *g, struct array x, int axis, int64_t start, int64_t count)
{
    return stride(g, x, axis, start, 1, count, BOUNDARY_NEVER);
}

struct array select_at(struct lowering *g, struct array x, int axis, int64_t position)
{
    struct view view = {.shape = shape_without(shape_of(x), 1U << axis)};
    view.axes[axis].start = position;
    for (int kept = 0; kept < view.shape.rank; kept++)
        view.axes[kept + (kept >= axis)].step[kept] = 1;
    return take_view(g, x, &view);
}

struct array of_neighbours(struct lowering *g, const char *function, struct array x, int axis)
{
    int64_t first = extent_of(x, axis) > 0, count = extent_of(x, axis) - first;
    return apply(g, function, slice(g, x, axis, first, count), slice(g, x, axis, 0, count));
}

struct array reverse(struct lowering *g, struct array x, int axis)
{
    return stride(g, x, axis, extent_of(x, axis) - 1, -1, extent_of(x, axis), BOUNDARY_NEVER);
}

struct array frames(struct lowering *g, struct array x, int axis, int64_t length, int64_t hop)
{
    int64_t extent = extent_of(x, axis);
    struct view view = whole_view(shape_of(x));
    shape_push(g, &view.shape, length);
    view.shape.extent[axis] = extent < length ? 0 : (extent - length) / hop + 1;
    view.axes[axis].step[axis] = hop;
    view.axes[axis].step[rank_of(x)] = 1;
    return take_view(g, x, &view);
}

/* ---- Joining ---- */

/* Whether each of `count` indices along the axis comes before `end`. */
static struct array is_before(struct lowering *g, int64_t end, int64_t count, int axis, int rank)
{
    return apply(g, "less", along(g, iota(g, count), axis, rank), weak_int(g, end));
}

struct array extend(struct lowering *g, struct array x, int axis, int64_t start, int64_t count,
                    struct array before, struct array after)
{
    int64_t extent = extent_of(x, axis);
    /* An empty x is a constant, which a view may stretch to any length. */
    struct view view = whole_view(shape_of(x));
    view.shape.extent[axis] = count;
    view.axes[axis].start = start;
    view.axes[axis].boundary = BOUNDARY_CLAMP;
    view.axes[axis].masked = true;
    struct array result = take_view(g, x, &view);
    if (start < 0)
        result = where(g, is_before(g, -start, count, axis, rank_of(x)), before, result);
    if (start + count > extent)
        result = where(g, is_before(g, extent - start, count, axis, rank_of(x)), result, after);
    return result;
}

struct array zero_extend(struct lowering *g, struct array x, int axis, int64_t start, int64_t count)
{
    struct array zero = filled(g, kind_of(x), 0, NO_AXES);
    return extend(g, x, axis, start, count, zero, zero);
}

/* Joins by halves. Each element of a fused join reads all of its parts. So where the planner does
 * not split it (planner/concatenations.c), this tree takes n log n work, and a chain would take
 * n^2. */
static struct array join(struct lowering *g, const struct array *parts, int count, int axis)
{
    if (count == 1)
        return parts[0];
    struct array left = join(g, parts, count / 2, axis);
    struct array right = join(g, parts + count / 2, count - count / 2, axis);
    int64_t seam = extent_of(left, axis), total = extent_sum(g, seam, extent_of(right, axis));
    if (seam == 0 || seam == total)
        return derive((seam ? left : right).value, ARRAYS(left, right));
    return where(g, is_before(g, seam, total, axis, rank_of(left)),
                 stride(g, left, axis, 0, 1, total, BOUNDARY_CLAMP),
                 stride(g, right, axis, -seam, 1, total, BOUNDARY_CLAMP));
}

/* Whether many parts would each give a few neighbouring elements, as in stack(parts, axis=-1). The
 * planner cannot store those one by one, so they are better joined end to end and then transposed.
 */
static bool are_interleaved(const struct array *parts, int count, int axis)
{
    enum { MANY_PARTS = 12 };
    bool are = count >= MANY_PARTS && axis > 0;
    for (int i = 0; are && i < count; i++)
        are = !parts[i].timing &&
              count_along(parts[i], ~0U << axis) <
                  LEAST_PIECE_RUN_BYTES / (int64_t)dtypes[scalar_dtype(parts[i].value->type)].size;
    return are;
}

struct array concatenate(struct lowering *g, struct array *parts, int count, int axis)
{
    struct shape others = shape_without(shape_of(parts[0]), 1U << axis);
    for (int i = 1; i < count; i++) {
        struct shape these = shape_without(shape_of(parts[i]), 1U << axis);
        if (rank_of(parts[i]) != rank_of(parts[0]) || !shape_equal(&these, &others))
            refuse(g, "shapes %s and %s must match on every axis but %d", SHAPE_TEXT(parts[0]),
                   SHAPE_TEXT(parts[i]), axis);
    }
    promote(g, KIND_BOOL, parts, count);
    if (!are_interleaved(parts, count, axis))
        return join(g, parts, count, axis);
    struct array *moved = arena_new(g->arena, struct array, count);
    for (int i = 0; i < count; i++)
        moved[i] = move_axis(g, parts[i], axis, 0);
    return move_axis(g, join(g, moved, count, 0), 0, axis);
}

struct array stack(struct lowering *g, struct array *parts, int count, int axis)
{
    const struct shape *shape = shape_of(parts[0]);
    for (int i = 0; i < count; i++) {
        if (!shape_equal(shape_of(parts[i]), shape))
            refuse(g, "cannot stack shapes %s and %s", shape_text(shape).text,
                   SHAPE_TEXT(parts[i]));
        parts[i] = expand(g, parts[i], 1U << axis);
    }
    return concatenate(g, parts, count, axis);
}

/* ---- Indices that come from data ---- */

struct array gather_along(struct lowering *g, struct array x, int axis, struct array indices)
{
    struct shape source = *shape_of(x), shape = *shape_of(indices);
    source.extent[axis] = 1;
    shape = broadcast_shapes(g, &source, &shape);
    source = shape;
    source.extent[axis] = extent_of(x, axis);
    if (extent_of(x, axis) == 0 && shape_count(&shape) > 0)
        refuse_as(g, ERROR_INDEX, "cannot take from axis %d of shape %s, which is empty", axis,
                  SHAPE_TEXT(x));
    x = broadcast(g, x, checked_shape(g, &source));
    indices = broadcast(g, indices, &shape);
    struct value *value = build_value(g, (struct value){.primitive = PRIM_GATHER,
                                                        .type = x.value->type,
                                                        .shape = shape,
                                                        OPERANDS(x.value, indices.value),
                                                        .axis = axis});
    struct array taken = derive(value, ARRAYS(x, indices));
    taken = in_dtype_of(g, taken, x);
    taken.timing = timing_gather(g, x.timing, axis);
    return taken;
}

struct array gather(struct lowering *g, struct array x, int axis, struct array indices)
{
    struct shape flat = *shape_of(x), shape = shape_without(&flat, 1U << axis);
    flat.extent[axis] = size_of(indices);
    for (int i = 0; i < rank_of(indices); i++)
        shape_insert(g, &shape, axis + i, extent_of(indices, i));
    if (extent_of(x, axis) == 0 && size_of(indices) > 0)
        refuse_as(g, ERROR_INDEX, "cannot take from axis %d of shape %s, which is empty", axis,
                  SHAPE_TEXT(x));

    struct array line = broadcast(g, along(g, flatten(g, indices), axis, flat.rank), &flat);
    struct value *value = build_value(g, (struct value){.primitive = PRIM_GATHER,
                                                        .type = x.value->type,
                                                        .shape = flat,
                                                        OPERANDS(x.value, line.value),
                                                        .axis = axis});
    struct array taken = derive(value, ARRAYS(x, line));
    taken.timing = timing_gather(g, x.timing, axis);
    return reshape(g, taken, &shape);
}

struct array checked_indices(struct lowering *g, struct array indices, int64_t extent)
{
    indices = as_index(indices);
    if (interval_is_within(interval_of_value(indices.value), 0, extent - 1))
        return indices;
    struct array zero = weak_int(g, 0), end = weak_int(g, extent);
    struct array wrapped = where(g, apply(g, "less", indices, zero), add(g, indices, end), indices);
    struct array outside = apply(g, "logical_or", apply(g, "less", wrapped, zero),
                                 apply(g, "greater_equal", wrapped, end));
    if (!value_is_known(outside.value))
        add_check_as(g, ERROR_INDEX, wrapped.value, count_true(g, outside),
                     "indices are out of range");
    else if (known_true(g, outside))
        refuse_as(g, ERROR_INDEX, "index %" PRId64 " is out of range for a length of %" PRId64,
                  build_pinned(g, indices.value)->constant.i, extent);
    return wrapped;
}
