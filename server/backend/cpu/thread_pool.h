/* Threads that share the numbered tasks of one job at a time. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/error.h"

struct thread_pool;

/* `worker` is below the job's `workers`, and no two tasks that run at once have the same. */
typedef void chunk_function(void *context, int64_t chunk, int thread);

struct parallel_loop {
    chunk_function *run;
    void *context;
    int64_t chunk_count;
    int threads;
    const atomic_bool *cancelled; /* may be NULL. Once it is set, no more tasks start. */
};

/* `threads` includes the caller of crew_run. NULL on failure. */
struct thread_pool *thread_pool_open(int threads, struct error *error);
void thread_pool_close(struct thread_pool *pool);

/* How many workers are worth having for that many tasks. */
int thread_pool_width(const struct thread_pool *pool, int64_t chunk_count);

/* From one thread at a time, which works too. Returns when no task is running any more. */
void thread_pool_run(struct thread_pool *pool, const struct parallel_loop *loop);

static inline bool is_cancelled(const atomic_bool *cancelled)
{
    return cancelled && atomic_load_explicit(cancelled, memory_order_relaxed);
}
