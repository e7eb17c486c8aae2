/* Operations on lists of timings, from which the ops' timing rules are built. Used on the thread
 * that is lowering, whose arena owns the lists. */
#pragma once

#include "server/compiler/arrays/array.h"
#include "server/compiler/timing/timing.h"

/* A copy of the list, for a rule to change. */
struct timing *timing_copy(struct lowering *g, const struct timing *list);

/* ---- Each of these gives a new list. ---- */

const struct timing *timing_view(struct lowering *g, struct array x, const struct view *view);
const struct timing *timing_reshape(struct lowering *g, struct array x, const struct shape *shape);

/* For a result of this shape in which axis a of x has become axis to[a], or has been reduced if
 * that is -1. An axis of extent 1 may be broadcast. */
struct timing *timing_move_axes(struct lowering *g, struct array x, const int *to,
                                const struct shape *shape);
/* For a result that x is broadcast to. */
struct timing *timing_broadcast(struct lowering *g, struct array x, const struct shape *shape);

/* For a result whose element i along the axis is made from the elements of x from
 * i * down / up + first to i * down / up + last. */
struct resampled_axis {
    int axis;
    int64_t up, down;
    double first, last;
};
const struct timing *timing_resample(struct lowering *g, const struct timing *list,
                                     struct resampled_axis resampled);
/* For a result that is longer along the axis, with `count` other elements in front of x's. */
const struct timing *timing_delay(struct lowering *g, const struct timing *list, int axis,
                                  int64_t count);
/* For a result that picks elements along the axis by an index array. */
const struct timing *timing_gather(struct lowering *g, const struct timing *list, int axis);

/* For a Fourier transform of `length` points along an axis, which x has `extent` elements of. */
const struct timing *timing_transform(struct lowering *g, const struct timing *list, int axis,
                                      int64_t extent, int64_t length, bool inverse);

/* For a result with elements that are each made from both arrays, or, if `joined`, that has the
 * elements of the one and then those of the other. */
const struct timing *timing_merge(struct lowering *g, const struct timing *a,
                                  const struct timing *b, bool joined);

/* The list, with an item without a time axis for each further input of `others`. */
const struct timing *timing_add_inputs(struct lowering *g, const struct timing *list,
                                       const struct timing *others);
