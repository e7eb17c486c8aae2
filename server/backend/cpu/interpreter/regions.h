/* Index-set splitting. Padding, concatenation and rolls test an index at every point, though the
 * outcome changes only at a few edges. This cuts a stage's loops at those edges into *regions*, and
 * specialises its code for each. What is left there is mostly plain strided loads and stores.
 *
 * It is a pure pass, which runs inside arena_guard when a plan is loaded. */
#pragma once

#include "server/backend/cpu/interpreter/tiling.h"

struct stage_region {
    int64_t first[MAX_RANK], end[MAX_RANK]; /* for each loop */
    struct stage stage;                     /* its counters are still those of the whole kernel */
};

/* The region along the tiling's axes. */
struct loop_range region_range(const struct stage_region *, const struct loop_tiling *);

typedef LIST(struct stage_region) stage_regions;

/* The regions cover the loops once, apart from points that do nothing. The stage's results are its
 * stores and, if it `feeds_transform`, its transform_input. */
stage_regions regions_split(struct arena *arena, const struct shape *loops,
                            const struct stage *stage, bool feeds_transform);
