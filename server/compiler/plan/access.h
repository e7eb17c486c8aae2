/* Lists the buffers that a step reads and writes, for liveness and traffic counts. Pure: any
 * thread may call it, and the list lives in the caller's arena. */
#pragma once

#include "server/compiler/plan/plan.h"

struct buffer_access {
    int buffer;
    bool writes;
    int64_t elements; /* an upper bound on the distinct elements touched */
};

struct buffer_accesses {
    LIST(struct buffer_access) all;
};

/* Inside arena_guard. A buffer may be listed more than once. */
struct buffer_accesses step_accesses(struct arena *arena, const struct step *step);

/* An upper bound on the distinct values that an index takes in these loops. */
int64_t index_footprint(const struct index *index, const struct shape *loops);

/* For two sweeps (kernel.h), one of whose indices is a store's: whether an element that both touch
 * is sure to be in the same row of each. */
bool indices_share_rows(const struct kernel *a, const struct index *in_a, const struct kernel *b,
                        const struct index *in_b);
