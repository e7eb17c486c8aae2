/* Threads that share the numbered tasks of one job at a time. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/error.h"

struct crew;

/* `worker` is below the job's `workers`, and no two tasks that run at once have the same. */
typedef void task_function(void *context, int64_t task, int worker);

struct crew_job {
    task_function *run;
    void *context;
    int64_t tasks;
    int workers;
    const atomic_bool *cancelled; /* may be NULL. Once it is set, no more tasks start. */
};

/* `threads` includes the caller of crew_run. NULL on failure. */
struct crew *crew_open(int threads, struct error *error);
void crew_close(struct crew *crew);

/* How many workers are worth having for that many tasks. */
int crew_workers(const struct crew *crew, int64_t tasks);

/* From one thread at a time, which works too. Returns when no task is running any more. */
void crew_run(struct crew *crew, const struct crew_job *job);

static inline bool is_cancelled(const atomic_bool *cancelled)
{
    return cancelled && atomic_load_explicit(cancelled, memory_order_relaxed);
}
