/* What groups.c and fuse.c share. Used inside the planner's arena_guard; its arena owns everything.
 */
#pragma once

#include "server/compiler/plan/planner/expression.h"

/* groups.c */

struct fusion_group *add_group(struct planner *planner, struct step step);
/* Makes the group wait for those that compute what the emitter has loaded. */
void add_reads(struct planner *planner, struct fusion_group *group, const struct emitter *emitter);
/* Stores that instruction as the value, whose axes lie along the kernel's loops as `maps` says. */
void add_store(struct emitter *emitter, struct planned_value *planned, const struct axis_map *maps,
               int value);

/* fuse.c: puts an element-wise value, a reduction or an FFT into a kernel, a new one if need be. */
void assign_to_kernel(struct planner *planner, struct planned_value *planned);
