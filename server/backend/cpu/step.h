/* What every kind of step shares: how it is prepared, and what it is given to run. */
#pragma once

#include "server/backend/cpu/crew.h"
#include "server/backend/cpu/isa.h"
#include "server/compiler/plan/plan.h"

/* Steps are prepared inside arena_guard, and what they make lives in the arena. */
struct preparation {
    struct arena *arena;
    const struct plan *plan;
    const struct isa *isa;
    struct crew *crew;
    size_t workspace_bytes;              /* the most that any step has asked for */
    LIST(struct transform *) transforms; /* to be freed with the arena */
};

struct execution {
    const struct isa *isa;
    struct crew *crew;
    char *const *buffers; /* as plan.buffers */
    const union number *scalars;
    int64_t *report;
    char *workspace; /* aligned as an array. It holds nothing from step to step. */
    const atomic_bool *cancelled;
};

static inline void need_workspace(struct preparation *preparation, size_t bytes)
{
    if (bytes > preparation->workspace_bytes)
        preparation->workspace_bytes = bytes;
}

/* Lays memory out piece by piece. Gives the offset of the next piece. */
static inline size_t reserve(size_t *total, size_t bytes)
{
    size_t offset = *total;
    *total += array_padded(bytes);
    return offset;
}

static inline void run_tasks(const struct execution *execution, task_function *run, void *context,
                             int64_t tasks, int workers)
{
    crew_run(execution->crew,
             &(struct crew_job){run, context, tasks, workers, execution->cancelled});
}
