/* The adjoint of a view. It is made of views and sums, so it fuses as the view does: a broadcast
 * becomes a sum, a slice padding, and frames are overlapped and added. */
#include <assert.h>

#include "server/compiler/gradient/rules.h"
#include "server/compiler/program/arithmetic.h"

enum { MOST_UNROLLED_TERMS = 8 };

struct array dilate(struct lowering *g, struct array x, int axis, int64_t step)
{
    assert(axis >= 0 && axis < MAX_RANK);
    if (step == 1 || extent_of(x, axis) == 1)
        return x;
    x = zero_extend(g, expand(g, x, 2U << axis), axis + 1, 0, step);
    x = merge_axes(g, x, 3U << axis, axis);
    return slice(g, x, axis, 0, extent_of(x, axis) - (step - 1));
}

/* The axis indexes frames that start `hop` apart, and the next one their samples. Adds them up into
 * one axis. Each output has a term for every frame or for every hop in a frame, if that is fewer.
 */
static struct array overlap_add(struct lowering *g, struct array x, int axis, int64_t hop)
{
    int64_t count = extent_of(x, axis), length = extent_of(x, axis + 1);
    int64_t hops = divide_up(length, hop), last_start = extent_product(g, count - 1, hop);
    int term = rank_of(x);
    struct view view = whole_view(shape_of(x));
    shape_push(g, &view.shape, least(hops, count));
    assert(axis >= 0 && axis < term && term < MAX_RANK);
    if (hops <= count) { /* sample r of hop j comes from frame j - term */
        x = zero_extend(g, x, axis, 1 - hops, count + 2 * (hops - 1));
        x = zero_extend(g, x, axis + 1, 0, hops * hop);
        view.shape.extent[axis] = count + hops - 1;
        view.shape.extent[axis + 1] = hop;
        view.axes[axis].start = hops - 1;
        view.axes[axis].step[term] = -1;
        view.axes[axis + 1].step[term] = hop;
    } else { /* the term is the frame */
        x = zero_extend(g, x, axis + 1, -last_start, length + 2 * last_start);
        view.shape.extent[axis] = 1;
        view.shape.extent[axis + 1] = last_start + length;
        view.axes[axis].step[term] = 1;
        view.axes[axis + 1].start = last_start;
        view.axes[axis + 1].step[term] = -hop;
    }
    x = take_view(g, x, &view);
    x = extent_of(x, term) <= MOST_UNROLLED_TERMS ? unrolled_reduce(g, REDUCE_SUM, x, term)
                                                  : sum(g, x, 1U << term);
    return slice(g, merge_axes(g, x, 3U << axis, axis), axis, 0, last_start + length);
}

/* The gradient by a view, on its way to that by the source. */
struct transposition {
    struct array x;
    struct view_axis positions[MAX_RANK]; /* where x's elements lie along each axis of the source */
    int source_rank;
    bool has_gaps; /* zeros have been put between elements */
};

/* Keeps the support alone, and sums what was broadcast. */
static void drop_copies(struct lowering *g, struct transposition *t, const struct value *view,
                        const struct cotangent *c)
{
    for (int axis = 0; axis < view->shape.rank; axis++) {
        struct range_along range = c->support[axis];
        t->x = slice(g, t->x, axis, range.start, range.end - range.start);
        for (int from = 0; from < t->source_rank; from++)
            t->positions[from].start += t->positions[from].step[axis] * range.start;
    }
    uint32_t copies = broadcast_axes(view);
    t->x = expand(g, sum(g, t->x, copies), copies);
}

/* Makes each axis of x move along one axis of the source at most, and forwards. */
static void separate_axes(struct lowering *g, struct transposition *t)
{
    bool taken[MAX_RANK] = {0};
    for (int from = 0; from < t->source_rank; from++) {
        struct view_axis *position = &t->positions[from];
        for (int axis = 0; axis < rank_of(t->x); axis++) {
            int64_t extent = extent_of(t->x, axis), step = extent > 1 ? position->step[axis] : 0;
            position->step[axis] = step;
            if (step && taken[axis]) { /* a diagonal */
                int last = rank_of(t->x);
                t->x = expand(g, t->x, 1U << last);
                struct array index = iota(g, extent);
                t->x = where(g, apply(g, "equal", along(g, index, axis, last + 1), index), t->x,
                             weak_int(g, 0));
                position->step[axis] = 0;
                position->step[last] = step;
                t->has_gaps = true;
            }
            taken[axis] |= step != 0;
        }
    }
    for (int from = 0; from < t->source_rank; from++)
        for (int axis = 0; axis < rank_of(t->x); axis++) {
            struct view_axis *position = &t->positions[from];
            if (position->step[axis] >= 0)
                continue;
            t->x = reverse(g, t->x, axis);
            position->start += position->step[axis] * (extent_of(t->x, axis) - 1);
            position->step[axis] *= -1;
        }
}

/* The axes of x that move along one axis of the source, with the longest step first. */
struct axis_group {
    int count; /* at least 1 */
    int64_t steps[MAX_RANK];
};

/* Orders x's axes as a group for each of the source's. */
static void group_axes(struct lowering *g, struct transposition *t, struct axis_group *groups)
{
    struct view view = {0};
    for (int from = 0; from < t->source_rank; from++) {
        int64_t *step = t->positions[from].step;
        for (struct axis_group *group = &groups[from];;) {
            int longest = 0;
            for (int axis = 0; axis < rank_of(t->x); axis++)
                longest = step[axis] > step[longest] ? axis : longest;
            if (!step[longest] && group->count)
                break;
            shape_push(g, &view.shape, step[longest] ? extent_of(t->x, longest) : 1);
            view.axes[longest].step[view.shape.rank - 1] = step[longest] != 0;
            group->steps[group->count++] = most(step[longest], 1);
            step[longest] = 0;
        }
    }
    t->x = take_view(g, t->x, &view);
}

/* Leaves x with an axis for each of the source's, along which its elements lie side by side. */
static void merge_groups(struct lowering *g, struct transposition *t)
{
    struct axis_group groups[MAX_RANK] = {0};
    group_axes(g, t, groups);
    for (int from = 0; from < t->source_rank; from++) {
        int64_t *steps = groups[from].steps;
        for (int outer = groups[from].count - 2; outer >= 0; outer--) {
            int64_t unit = common_divisor(steps[outer], steps[outer + 1]);
            t->x = dilate(g, t->x, from + outer + 1, steps[outer + 1] / unit);
            t->x = overlap_add(g, t->x, from + outer, steps[outer] / unit);
            steps[outer] = unit;
        }
        t->x = dilate(g, t->x, from, steps[0]);
        t->has_gaps |= groups[from].count > 1 || steps[0] > 1;
    }
}

/* For x, which starts at `start` of a periodic axis of that extent. */
static struct array fold_wrapped(struct lowering *g, struct array x, int axis, int64_t start,
                                 int64_t extent)
{
    int64_t turns = divide_up(extent_of(x, axis), extent);
    x = zero_extend(g, x, axis, 0, turns * extent);
    if (turns > 1)
        x = move_axis(g, sum(g, frames(g, x, axis, extent, extent), 1U << axis), rank_of(x) - 1,
                      axis);
    return stride(g, x, axis, -start, 1, extent, BOUNDARY_WRAP);
}

/* The same, where all that lies past an end of the axis belongs to that end. */
static struct array fold_clamped(struct lowering *g, struct array x, int axis, int64_t start,
                                 int64_t extent)
{
    int64_t count = extent_of(x, axis);
    int64_t outside[] = {least(-start, count), least(start + count - extent, count)};
    struct array folded = zero_extend(g, x, axis, -start, extent);
    struct array index = along(g, iota(g, extent), axis, rank_of(x));
    for (int end = 0; end < 2; end++) {
        if (outside[end] <= 0)
            continue;
        struct array part = slice(g, x, axis, end ? count - outside[end] : 0, outside[end]);
        struct array total = expand(g, sum(g, part, 1U << axis), 1U << axis);
        struct array is_end = apply(g, "equal", index, weak_int(g, end ? extent - 1 : 0));
        folded = add(g, folded, where(g, is_end, total, weak_int(g, 0)));
    }
    return folded;
}

struct cotangent pull_view(struct lowering *g, struct value *value, int operand,
                           const struct cotangent *c)
{
    const struct shape *source = &value->operands[operand]->shape;
    struct transposition t = {.x = weak(c->value), .source_rank = source->rank};
    memcpy(t.positions, value->view, source->rank * sizeof *value->view);
    drop_copies(g, &t, value, c);
    separate_axes(g, &t);
    merge_groups(g, &t);

    struct cotangent pulled = {.masked = c->masked || t.has_gaps};
    for (int axis = 0; axis < source->rank; axis++) {
        int64_t start = t.positions[axis].start, extent = source->extent[axis];
        struct range_along range = {start, start + extent_of(t.x, axis)};
        if (range.start >= 0 && range.end <= extent) {
            t.x = stride(g, t.x, axis, -start, 1, extent, BOUNDARY_CLAMP);
            pulled.support[axis] = range;
            continue;
        }
        bool wraps = t.positions[axis].boundary == BOUNDARY_WRAP;
        pulled.masked |= !wraps || range.end - range.start < extent;
        t.x = (wraps ? fold_wrapped : fold_clamped)(g, t.x, axis, start, extent);
        pulled.support[axis].end = extent;
    }
    pulled.value = t.x.value;
    return pulled;
}
