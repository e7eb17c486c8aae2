/* A pool of threads for parallel loops. A loop is cut into numbered chunks, and each thread
 * takes the next chunk when it is free, as in OpenMP's dynamic schedule.
 *
 * A CPU device owns one pool, and its worker thread runs one loop on it at a time. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "proto/error.h"

struct thread_pool;

/* `thread` is in [0, parallel_loop.threads), and differs between chunks that run at the same
 * time, so it can index per-thread memory. */
typedef void chunk_function(void *context, int64_t chunk, int thread);

struct parallel_loop {
    chunk_function *run;
    void *context;
    int64_t chunk_count;
    int threads;
    const atomic_bool *cancelled; /* may be NULL. Once it is set, no more chunks start. */
};

/* `threads` includes the caller of thread_pool_run. NULL on failure. */
struct thread_pool *thread_pool_open(int threads, struct error *error);
void thread_pool_close(struct thread_pool *pool);

/* How many threads a loop of that many chunks can keep busy. */
int thread_pool_width(const struct thread_pool *pool, int64_t chunk_count);

/* The calling thread runs chunks too. Returns when every chunk that started has ended. */
void thread_pool_run(struct thread_pool *pool, const struct parallel_loop *loop);

static inline bool is_cancelled(const atomic_bool *cancelled)
{
    return cancelled && atomic_load_explicit(cancelled, memory_order_relaxed);
}

/* A loop of i over [first, end) that stops soon after a cancel. A cancel is never taken back, so a
 * later loop of this kind does not start, and cannot read what this one left unfinished. */
enum { CANCEL_SPAN = 1 << 12 };
#define FOR_UNTIL_CANCELLED(i, first, end, cancelled)                                              \
    for (int64_t i = (first), end_ = (end); (i) < end_ && !is_cancelled(cancelled);)               \
        for (int64_t stop_ = end_ - (i) < CANCEL_SPAN ? end_ : (i) + CANCEL_SPAN; (i) < stop_;     \
             (i)++)
