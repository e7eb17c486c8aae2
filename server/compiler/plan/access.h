/* The buffers that a step touches. */
#pragma once

#include "server/compiler/plan/plan.h"

struct access {
    int buffer;
    bool writes;
    int64_t elements; /* at most this many different ones */
};

struct accesses {
    LIST(struct access) all;
};

/* Inside arena_guard. A buffer may be listed more than once. */
struct accesses step_accesses(struct arena *arena, const struct step *step);

/* How many different places an index can take in these loops, at most. */
int64_t index_footprint(const struct index *index, const struct shape *loops);
