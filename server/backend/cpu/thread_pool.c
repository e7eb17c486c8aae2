#include "server/backend/cpu/thread_pool.h"

#include "server/base/machine.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "proto/spin.h"

/* Waking a thread takes as long as a small loop does, so threads spin this long before they sleep.
 * They leave some cores for the service's own thread and for a client. */
enum { SPIN_NANOSECONDS = 100 * 1000, CORES_TO_LEAVE = 2 };

struct thread_pool {
    const struct parallel_loop *loop; /* valid for a helper that has taken a slot */
    atomic_int open_slots; /* how many more helpers may join the loop; also the next one's number */
    atomic_int busy;       /* helpers that have a slot, or are about to try for one */
    _Atomic int64_t next;  /* the first chunk that no thread has taken */
    atomic_int spinning;
    int most_spinning;

    pthread_mutex_t lock; /* guards `sleeping` and `closing` */
    pthread_cond_t posted, finished;
    int sleeping;
    bool closing;
    int helper_count;
    pthread_t helpers[];
};

/* False if the counter has not become zero, or other than zero, in time. */
static bool spin_until(const atomic_int *counter, bool zero)
{
    for (uint64_t end = uv_hrtime() + SPIN_NANOSECONDS; (*counter == 0) != zero; spin_pause())
        if (uv_hrtime() >= end)
            return false;
    return true;
}

static void take_chunks(struct thread_pool *pool, const struct parallel_loop *loop, int thread)
{
    while (!is_cancelled(loop->cancelled)) {
        int64_t chunk = atomic_fetch_add_explicit(&pool->next, 1, memory_order_relaxed);
        if (chunk >= loop->chunk_count)
            return;
        loop->run(loop->context, chunk, thread);
    }
}

/* False if the pool is closing. */
static bool wait_for_loop(struct thread_pool *pool, bool may_spin)
{
    if (may_spin) {
        bool posted =
            ++pool->spinning <= pool->most_spinning && spin_until(&pool->open_slots, false);
        pool->spinning--;
        if (posted)
            return true;
    }
    pthread_mutex_lock(&pool->lock);
    pool->sleeping++;
    while (!pool->closing && pool->open_slots == 0)
        pthread_cond_wait(&pool->posted, &pool->lock);
    pool->sleeping--;
    bool closing = pool->closing;
    pthread_mutex_unlock(&pool->lock);
    return !closing;
}

/* `busy` rises first, so a loop that has been closed either refuses this helper or waits for it. */
static void join_loop(struct thread_pool *pool)
{
    pool->busy++;
    int slot = pool->open_slots;
    while (slot > 0 && !atomic_compare_exchange_weak(&pool->open_slots, &slot, slot - 1))
        continue;
    if (slot > 0)
        take_chunks(pool, pool->loop, slot);
    if (--pool->busy == 0) {
        pthread_mutex_lock(&pool->lock);
        pthread_cond_signal(&pool->finished);
        pthread_mutex_unlock(&pool->lock);
    }
}

static void *helper_main(void *argument)
{
    struct thread_pool *pool = argument;
    for (bool may_spin = false; wait_for_loop(pool, may_spin); may_spin = true)
        join_loop(pool);
    return NULL;
}

struct thread_pool *thread_pool_open(int threads, struct error *error)
{
    struct thread_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
    if (!pool) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    pool->most_spinning = machine_cores() - 1 - CORES_TO_LEAVE;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->posted, NULL);
    pthread_cond_init(&pool->finished, NULL);
    for (; pool->helper_count < threads - 1; pool->helper_count++) {
        int failure = pthread_create(&pool->helpers[pool->helper_count], NULL, helper_main, pool);
        if (failure) {
            error_format(error, STATUS_UNAVAILABLE, "cannot start %d threads: %s", threads,
                         strerror(failure));
            thread_pool_close(pool);
            return NULL;
        }
    }
    return pool;
}

void thread_pool_close(struct thread_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->helper_count; i++)
        pthread_join(pool->helpers[i], NULL);
    pthread_cond_destroy(&pool->posted);
    pthread_cond_destroy(&pool->finished);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

int thread_pool_width(const struct thread_pool *pool, int64_t chunk_count)
{
    return chunk_count <= pool->helper_count ? (int)chunk_count : pool->helper_count + 1;
}

void thread_pool_run(struct thread_pool *pool, const struct parallel_loop *loop)
{
    int helpers = (loop->chunk_count < loop->threads ? (int)loop->chunk_count : loop->threads) - 1;
    pool->next = 0;
    pool->loop = loop;
    if (helpers <= 0) {
        take_chunks(pool, loop, 0);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    int awake = pool->helper_count - pool->sleeping;
    pool->open_slots = helpers;
    pthread_mutex_unlock(&pool->lock);
    for (int i = awake; i < helpers; i++)
        pthread_cond_signal(&pool->posted);

    take_chunks(pool, loop, 0);

    /* Close the loop to helpers that have not woken yet, and wait only for those that have. */
    pool->open_slots = 0;
    if (pool->most_spinning > 0 && spin_until(&pool->busy, true))
        return;
    pthread_mutex_lock(&pool->lock);
    while (pool->busy > 0)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
