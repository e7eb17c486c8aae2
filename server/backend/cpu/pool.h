/* Threads that share the numbered tasks of one job at a time. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/error.h"

struct pool;

/* `worker` is below the job's `workers`, and no two tasks that run at once have the same. */
typedef void task_function(void *context, int64_t task, int worker);

struct pool_job {
    task_function *run;
    void *context;
    int64_t tasks;
    int workers;
    const atomic_bool *cancelled; /* may be NULL. Once it is set, no more tasks start. */
};

/* `threads` includes the caller of pool_run. NULL on failure. */
struct pool *pool_open(int threads, struct error *error);
void pool_close(struct pool *pool);

/* How many workers are worth having for that many tasks. */
int pool_workers(const struct pool *pool, int64_t tasks);

/* From one thread at a time, which works too. Returns when no task is running any more. */
void pool_run(struct pool *pool, const struct pool_job *job);

static inline bool is_cancelled(const atomic_bool *cancelled)
{
    return cancelled && atomic_load_explicit(cancelled, memory_order_relaxed);
}
