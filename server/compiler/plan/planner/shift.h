/* Shifts: indices that follow a kernel's loop counters at constant offsets, as those of slices,
 * rolls and edge padding do. Used inside the planner's arena_guard, whose arena owns the results.
 */
#pragma once

#include "server/compiler/plan/planner/expression.h"

/* Along each axis, the index is the counter of `loop` plus `offset`, brought into range by the
 * boundary. Every loop is followed by one axis, in order, unless its extent is 1. */
struct shift {
    int rank;
    struct shifted_axis {
        int loop; /* NONE where the index is just the offset */
        int64_t offset;
        enum boundary boundary;
    } axes[MAX_RANK];
};

/* The smallest box that holds some shifts of one value. */
struct shift_range {
    struct shift low;
    int64_t halo[MAX_RANK]; /* for each axis, how far the highest offset is above the lowest */
};

/* Whether the indices into a value of that shape are a shift. If so, it sets *shift. */
bool shift_of_indices(const struct emitter *emitter, const struct shape *shape,
                      const struct index *indices, struct shift *shift);
/* The reverse. */
const struct index *shift_indices(struct emitter *emitter, const struct shape *shape,
                                  const struct shift *shift);
bool shift_has_boundary(const struct shift *shift);
bool shift_same_offsets(const struct shift *a, const struct shift *b);

/* Widens the range to hold the shift. Returns false, and changes nothing, if they do not follow the
 * same loops with the same boundaries, or a halo would have to grow past `max_halo`. */
bool shift_range_add(struct shift_range *range, const struct shift *shift, int64_t max_halo);
