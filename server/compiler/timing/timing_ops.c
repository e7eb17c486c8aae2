/* The arithmetic of timings: affine maps from an array's indices to an input's samples. */
#include "server/compiler/timing/timing_ops.h"

#include <math.h>
#include <stdlib.h>

#include "server/compiler/program/arithmetic.h"

/* Leaves only the fact that the array depends on the input. */
static void forget(struct timing *timing)
{
    *timing = (struct timing){.input = timing->input, .divisor = 1, .next = timing->next};
}

struct timing *timing_copy(struct lowering *g, const struct timing *list)
{
    struct timing *copy = NULL;
    for (struct timing **end = &copy; list; list = list->next, end = &(*end)->next)
        *end = arena_copy(g->arena, list, sizeof *list);
    return copy;
}

/* Adds a * b to the total. False if that leaves the range in which steps are kept. */
static bool add_product(int64_t *total, int64_t a, int64_t b)
{
    return !__builtin_mul_overflow(a, b, &a) && !__builtin_add_overflow(*total, a, total) &&
           *total != INT64_MIN;
}

/* Multiplies one axis's step by a fraction, and reduces all steps to their lowest terms. */
static void scale_step(struct timing *timing, int scaled, int64_t numerator, int64_t denominator)
{
    int64_t common = 0;
    bool fits = add_product(&common, timing->divisor, denominator);
    timing->divisor = common;
    for (int axis = 0; axis < MAX_RANK && fits; axis++) {
        int64_t step = 0;
        fits = add_product(&step, timing->steps[axis], axis == scaled ? numerator : denominator);
        timing->steps[axis] = step;
        common = fits ? common_divisor(common, llabs(step)) : common;
    }
    if (!fits) {
        forget(timing);
        return;
    }
    timing->divisor /= common;
    for (int axis = 0; axis < MAX_RANK; axis++)
        timing->steps[axis] /= common;
}

/* ---- Views ---- */

/* A view of a spectrum stays one if a single axis of the view runs along it. Every k-th bin is the
 * spectrum of a signal that is k times shorter. */
static bool view_spectrum(struct timing *timing, const struct timing *old, int from, int64_t extent,
                          const struct view *view, int64_t *bin_steps)
{
    const struct view_axis *mapping = &view->axes[from];
    int moving = 0, axis = 0;
    for (int own = 0; own < view->shape.rank; own++)
        if (mapping->step[own]) {
            moving++;
            axis = own;
        }
    if (moving != 1) {
        timing->keeps_frequency = false;
        return true;
    }
    if (timing->steps[axis])
        return false;
    timing->steps[axis] = old->steps[from];
    timing->spectral |= 1U << axis;
    timing->inverse |= (old->inverse >> from & 1) << axis;
    bin_steps[axis] = mapping->step[axis];
    timing->scrambled |= mapping->step[axis] != 1;
    timing->keeps_frequency &=
        mapping->step[axis] == 1 && mapping->start == 0 && view->shape.extent[axis] == extent;
    return true;
}

static bool view_time(struct timing *timing, const struct timing *old, int from, int64_t extent,
                      const struct view *view)
{
    const struct view_axis *mapping = &view->axes[from];
    timing_widen_window(timing, timing_step(old, from), (double)mapping->start,
                        (double)mapping->start);
    if (mapping->boundary == BOUNDARY_WRAP && mapping->start) {
        timing->period = fabs(timing_step(old, from)) * (double)extent;
        timing->located &=
            timing_axes(old) == 1U << from && (!old->period || old->period == timing->period);
    }
    for (int axis = 0; axis < view->shape.rank; axis++) {
        bool broadcast =
            extent == 1 && view->shape.extent[axis] > 1 && mapping->boundary == BOUNDARY_NEVER;
        if (!mapping->step[axis] || broadcast)
            continue;
        timing->mirrored ^= mapping->step[axis] < 0;
        /* A tile has each sample in several places. */
        timing->located &= mapping->boundary != BOUNDARY_WRAP || view->shape.extent[axis] <= extent;
        if (!add_product(&timing->steps[axis], old->steps[from], mapping->step[axis]))
            return false;
    }
    return true;
}

static void view_one(struct timing *timing, const struct shape *shape, const struct view *view)
{
    const struct timing old = *timing;
    memset(timing->steps, 0, sizeof timing->steps);
    timing->spectral = timing->inverse = 0;
    int64_t bin_steps[MAX_RANK] = {0};
    bool good = true;
    for (int from = 0; from < shape->rank && good; from++)
        if (timing_axes(&old) >> from & 1)
            good = view_time(timing, &old, from, shape->extent[from], view);
    for (int from = 0; from < shape->rank && good; from++)
        if (old.spectral >> from & 1)
            good = view_spectrum(timing, &old, from, shape->extent[from], view, bin_steps);
    if (!good)
        forget(timing);
    for (int axis = 0; axis < view->shape.rank; axis++)
        if (bin_steps[axis])
            scale_step(timing, axis, 1, llabs(bin_steps[axis]));
    timing_clip_to_shape(timing, &view->shape);
}

const struct timing *timing_view(struct lowering *g, struct array x, const struct view *view)
{
    struct timing *list = timing_copy(g, x.timing);
    for (struct timing *timing = list; timing; timing = timing->next)
        view_one(timing, shape_of(x), view);
    return list;
}

/* ---- Reshapes ---- */

/* Neighbouring axes through which time runs evenly, as through one axis. In the flattened array
 * its elements are `stride` apart, and it repeats every `period`. */
struct time_run {
    int64_t stride, period, step;
    int axis; /* the innermost */
};

static int find_runs(const struct timing *timing, const struct shape *shape, struct time_run *runs)
{
    int count = 0;
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->extent[axis--]) {
        if (shape->extent[axis] == 1)
            continue;
        struct time_run *last = count ? &runs[count - 1] : NULL;
        bool continues =
            last && !(timing->spectral & (1U << axis | 1U << last->axis)) &&
            (__int128)last->step * (last->period / last->stride) == timing->steps[axis];
        if (!continues)
            *(last = &runs[count++]) = (struct time_run){stride, stride, timing->steps[axis], axis};
        last->period *= shape->extent[axis];
    }
    return count;
}

/* Each new axis must lie within one run. */
static bool reshape_one(struct timing *timing, const struct shape *from, const struct shape *shape)
{
    struct time_run runs[MAX_RANK];
    int count = find_runs(timing, from, runs);
    const struct timing old = *timing;
    memset(timing->steps, 0, sizeof timing->steps);
    timing->spectral = timing->inverse = 0;
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->extent[axis--]) {
        /* A single row keeps its step: a chunk of a stream may be one frame. */
        if (shape->extent[axis] == 1 && axis > 0)
            continue;
        if (shape->extent[axis] == 1 && from->rank && from->extent[0] == 1) {
            timing->steps[0] = old.spectral & 1 ? 0 : old.steps[0];
            continue;
        }
        int64_t period = stride * shape->extent[axis];
        const struct time_run *run = runs;
        while (run < runs + count && (stride % run->stride || run->period % period))
            run++;
        if (run == runs + count)
            return shape->extent[axis] == 1;
        if (old.spectral >> run->axis & 1) {
            if (stride != run->stride || period != run->period)
                return shape->extent[axis] == 1;
            timing->spectral |= 1U << axis;
            timing->inverse |= (old.inverse >> run->axis & 1) << axis;
        }
        if (!add_product(&timing->steps[axis], run->step, stride / run->stride))
            return false;
    }
    return true;
}

const struct timing *timing_reshape(struct lowering *g, struct array x, const struct shape *shape)
{
    if (!x.timing || shape_equal(shape_of(x), shape))
        return x.timing;
    struct timing *list = timing_copy(g, x.timing);
    for (struct timing *timing = list; timing; timing = timing->next)
        if (size_of(x) == 0 || !reshape_one(timing, shape_of(x), shape))
            forget(timing);
    return list;
}

/* ---- What rules are made of ---- */

struct timing *timing_move_axes(struct lowering *g, struct array x, const int *to,
                                const struct shape *shape)
{
    struct timing *list = timing_copy(g, x.timing);
    for (struct timing *timing = list; timing; timing = timing->next) {
        const struct timing old = *timing;
        memset(timing->steps, 0, sizeof timing->steps);
        timing->spectral = timing->inverse = 0;
        for (int axis = 0; axis < rank_of(x); axis++) {
            uint32_t spectral = old.spectral >> axis & 1;
            if (to[axis] >= 0 && shape->extent[to[axis]] == extent_of(x, axis)) {
                timing->steps[to[axis]] = old.steps[axis];
                timing->spectral |= spectral << to[axis];
                timing->inverse |= (old.inverse >> axis & 1) << to[axis];
            } else if (spectral) {
                timing->keeps_frequency = false;
            } else {
                timing_widen_window(timing, timing_step(&old, axis), 0,
                                    (double)extent_of(x, axis) - 1);
            }
        }
    }
    return list;
}

struct timing *timing_broadcast(struct lowering *g, struct array x, const struct shape *shape)
{
    int to[MAX_RANK] = {0};
    for (int axis = 0; axis < rank_of(x); axis++)
        to[axis] = axis + shape->rank - rank_of(x);
    return timing_move_axes(g, x, to, shape);
}

const struct timing *timing_resample(struct lowering *g, const struct timing *list,
                                     struct resampled_axis resampled)
{
    struct timing *copy = timing_copy(g, list);
    int axis = resampled.axis;
    for (struct timing *timing = copy; timing; timing = timing->next) {
        if (timing->spectral >> axis & 1) {
            timing->keeps_frequency = false;
            scale_step(timing, axis, resampled.up, resampled.down);
        } else {
            timing_widen_window(timing, timing_step(timing, axis), resampled.first, resampled.last);
            scale_step(timing, axis, resampled.down, resampled.up);
        }
    }
    return copy;
}

const struct timing *timing_delay(struct lowering *g, const struct timing *list, int axis,
                                  int64_t count)
{
    struct timing *copy = timing_copy(g, list);
    for (struct timing *timing = copy; timing; timing = timing->next)
        timing->located &= !timing->period || !timing->steps[axis];
    return timing_resample(g, copy,
                           (struct resampled_axis){axis, 1, 1, -(double)count, -(double)count});
}

const struct timing *timing_gather(struct lowering *g, const struct timing *list, int axis)
{
    struct timing *copy = timing_copy(g, list);
    for (struct timing *timing = copy; timing; timing = timing->next) {
        timing->located &= !(timing_axes(timing) >> axis & 1);
        timing->keeps_frequency &= !timing->steps[axis];
        timing->steps[axis] = 0;
        timing->spectral &= ~(1U << axis);
        timing->inverse &= ~(1U << axis);
    }
    return copy;
}

const struct timing *timing_transform(struct lowering *g, const struct timing *list, int axis,
                                      int64_t extent, int64_t length, bool inverse)
{
    struct timing *copy = timing_copy(g, list);
    uint32_t bit = 1U << axis;
    for (struct timing *timing = copy; timing; timing = timing->next) {
        if (!timing->steps[axis])
            continue;
        if (!(timing->spectral & bit)) {
            double window =
                timing_step(timing, axis) * (double)((extent < length ? extent : length) - 1);
            timing->latest += window;
            timing->transformed += window;
            timing->spectral |= bit;
            timing->inverse |= inverse ? bit : 0;
            scale_step(timing, axis, length, 1);
            continue;
        }
        /* Two transforms in the same direction reverse time, all but the first sample. */
        bool undoes = (bool)(timing->inverse & bit) != inverse;
        timing->located &= undoes && !timing->scrambled;
        timing->mirrored ^= !undoes;
        timing->spectral &= ~bit;
        timing->inverse &= ~bit;
        if (!timing->spectral) {
            timing->latest -= timing->transformed;
            timing->transformed = 0;
        }
        scale_step(timing, axis, 1, length);
    }
    return copy;
}

/* ---- Several arrays ---- */

/* Whether `a` has all the steps that `b` has. */
static bool has_steps_of(const struct timing *a, const struct timing *b)
{
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (b->steps[axis] &&
            (__int128)a->steps[axis] * b->divisor != (__int128)b->steps[axis] * a->divisor)
            return false;
    return (a->spectral & timing_stepped_axes(b)) == b->spectral;
}

static void merge_one(struct timing *into, const struct timing *other, bool joined)
{
    bool covers = has_steps_of(into, other), is_covered = has_steps_of(other, into);
    if (covers && is_covered) {
        bool aligned = into->earliest + into->latest == other->earliest + other->latest;
        into->located &= other->located && (aligned || !joined);
        into->scrambled |= other->scrambled;
        into->period = into->period == other->period ? into->period : 0;
        into->earliest = fmin(into->earliest, other->earliest);
        into->latest = fmax(into->latest, other->latest);
        into->begin = fmin(into->begin, other->begin);
        into->end = fmax(into->end, other->end);
        into->mirrored = (into->keeps_frequency && into->mirrored) ||
                         (other->keeps_frequency && other->mirrored);
        into->keeps_frequency = joined ? into->keeps_frequency && other->keeps_frequency
                                       : into->keeps_frequency || other->keeps_frequency;
    } else if (is_covered) { /* `into` lacks a time axis of `other`, as max(x) does in max(x) - x */
        struct timing *next = into->next;
        *into = *other;
        into->next = next;
    } else if (!covers) {
        forget(into);
    }
}

static bool has_input(const struct timing *list, int input)
{
    while (list && list->input != input)
        list = list->next;
    return list;
}

const struct timing *timing_merge(struct lowering *g, const struct timing *a,
                                  const struct timing *b, bool joined)
{
    if (!b)
        return a;
    struct timing *list = timing_copy(g, a);
    for (; b; b = b->next) {
        struct timing **same = &list;
        while (*same && (*same)->input != b->input)
            same = &(*same)->next;
        if (*same) {
            merge_one(*same, b, joined);
        } else {
            *same = arena_copy(g->arena, b, sizeof *b);
            (*same)->next = NULL;
        }
    }
    return list;
}

const struct timing *timing_add_inputs(struct lowering *g, const struct timing *list,
                                       const struct timing *others)
{
    for (; others; others = others->next)
        if (!has_input(list, others->input))
            list = timing_merge(g, list, &(struct timing){.input = others->input, .divisor = 1},
                                false);
    return list;
}
