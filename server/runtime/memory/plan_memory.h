/* The host memory of graphs and plans, those that are cached and those that are being made. The
 * daemon has one budget for it all, which any thread may charge. */
#pragma once

#include "proto/arena.h"

extern struct arena_budget plan_memory;

/* Sets the budget from --host-memory. Call it before any cache is made. */
void plan_memory_limit(size_t host_memory);

/* An empty arena for one graph or plan, which counts against the budget. */
struct arena plan_memory_arena(size_t limit);

/* What a cache may keep: one in `parts` of the budget, and at most `most` bytes. */
size_t plan_memory_share(size_t parts, size_t most);
