#include "server/backend/cpu/thread_pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct thread_pool {
    pthread_mutex_t lock; /* guards every field but `next` */
    pthread_cond_t posted, finished;
    const struct parallel_loop *loop;
    int open_slots; /* how many more helpers may join the loop; also the next one's number */
    int busy;       /* helpers that are running chunks */
    bool closing;
    _Atomic int64_t next; /* the first chunk that no thread has taken */
    int helper_count;
    pthread_t helpers[];
};

static void take_chunks(struct thread_pool *pool, const struct parallel_loop *loop, int thread)
{
    while (!is_cancelled(loop->cancelled)) {
        int64_t chunk = atomic_fetch_add_explicit(&pool->next, 1, memory_order_relaxed);
        if (chunk >= loop->chunk_count)
            return;
        loop->run(loop->context, chunk, thread);
    }
}

static void *helper_main(void *argument)
{
    struct thread_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->open_slots == 0) {
            pthread_cond_wait(&pool->posted, &pool->lock);
            continue;
        }
        const struct parallel_loop *loop = pool->loop;
        int thread = pool->open_slots--;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        take_chunks(pool, loop, thread);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy == 0)
            pthread_cond_signal(&pool->finished);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct thread_pool *thread_pool_open(int threads, struct error *error)
{
    struct thread_pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
    if (!pool) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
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
    pthread_mutex_lock(&pool->lock);
    pool->next = 0;
    pool->loop = loop;
    pool->open_slots = helpers;
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < helpers; i++)
        pthread_cond_signal(&pool->posted);

    take_chunks(pool, loop, 0);

    /* Close the loop to helpers that have not woken yet, and wait only for those that have. */
    pthread_mutex_lock(&pool->lock);
    pool->open_slots = 0;
    while (pool->busy > 0)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
