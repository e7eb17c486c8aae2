/* The code of a scan's kernel, which runs an element-wise loop (program/loop.h). fuse.c adds the
 * stores. Used inside the planner's arena_guard; its arena owns the results. */
#pragma once

#include "server/compiler/plan/planner/expression.h"

/* Starts a kernel with the loop's step and its carries, and sets scan->rows. */
struct emitter *emit_scan(struct planner *planner, struct planned_value *scan);
int emit_carried(struct emitter *emitter, enum scalar type, int carry);

/* Maps a result's axes to the kernel's loops. With `has_rows` it is an ys, and otherwise a carry.
 */
struct axis_map *scan_maps(struct arena *arena, const struct kernel *kernel,
                           const struct shape *shape, bool has_rows);
/* An output of this shape may be shared by several channels. Returns an instruction that is true in
 * the first of those, or NONE if each channel has an element of its own. */
int emit_is_first_copy(struct emitter *emitter, const struct shape *shape);
