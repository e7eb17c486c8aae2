/* What every kind of step is given: a `preparation` when the plan is loaded, on any thread, and
 * an `execution` at each run. Several threads may run one step at once, so a run changes only its
 * own memory. */
#pragma once

#include "server/backend/cpu/loops/isa.h"
#include "server/backend/cpu/thread_pool.h"
#include "server/compiler/plan/plan.h"

/* Steps are prepared inside arena_guard, and what they make lives in the arena. */
struct preparation {
    struct arena *arena;
    const struct plan *plan;
    const struct isa *isa;
    struct thread_pool *pool;
    size_t workspace_bytes;            /* the largest workspace that any step needs */
    LIST(struct cpu_fft *) transforms; /* FFTW plans, which executable_free destroys */
};

struct execution {
    const struct isa *isa;
    struct thread_pool *pool;
    char *const *buffers; /* as plan.buffers */
    const union number *scalars;
    int64_t *report;
    char *workspace; /* temporary memory of one step, aligned to ARRAY_ALIGNMENT */
    const atomic_bool *cancelled;
};

static inline void need_workspace(struct preparation *preparation, size_t bytes)
{
    if (bytes > preparation->workspace_bytes)
        preparation->workspace_bytes = bytes;
}

/* Appends an aligned section of `bytes` to a layout of *total bytes, and returns its offset. */
static inline size_t reserve(size_t *total, size_t bytes)
{
    size_t offset = *total;
    *total += array_padded(bytes);
    return offset;
}

static inline void parallel_for(const struct execution *execution, chunk_function *run,
                                void *context, int64_t chunk_count, int threads)
{
    thread_pool_run(execution->pool, &(struct parallel_loop){run, context, chunk_count, threads,
                                                             execution->cancelled});
}
