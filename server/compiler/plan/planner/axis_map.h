/* Axis maps (struct axis_map, in planner.h) let a consumer be computed in its producer's
 * kernel, even with a slice, roll or transpose between them: the view is inverted, and becomes
 * a guarded store. Used inside the planner's arena_guard; its arena owns the results. */
#pragma once

#include "server/compiler/plan/planner/expression.h"

/* Which element of a value belongs to the current iteration of a kernel's loops. */
struct guarded_indices {
    const struct index *indices;
    int guard; /* an instruction that says whether any element does, or NONE if one always does */
};

/* Maps axis a to loop a. */
struct axis_map *axis_maps_identity(struct arena *arena, const struct shape *shape);

/* `draft` is a consumer emitted alone, with one loop for each of its axes, and `read` is one of
 * its loads. Returns the maps from the consumer's axes to the loops of the kernel that produces
 * the loaded value, or NULL if the read is not one to one. */
struct axis_map *axis_maps_through(const struct emitter *draft, const struct value_read *read);

bool axis_maps_equal(const struct axis_map *a, const struct axis_map *b, int rank);
/* Whether the axis covers its loop, element for element. */
bool axis_map_is_whole(const struct axis_map *map, int64_t extent, const struct shape *loops);

struct guarded_indices axis_maps_locate(struct emitter *emitter, const struct shape *shape,
                                        const struct axis_map *maps);
