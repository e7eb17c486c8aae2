#include "server/backend/cpu/pool.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct pool {
    pthread_mutex_t lock; /* over all but `next` */
    pthread_cond_t posted, finished;
    const struct pool_job *job;
    int vacancies; /* how many more helpers may join the job. Each takes this as its number. */
    int busy;      /* helpers that are in the job */
    bool closing;
    _Atomic int64_t next; /* the first task that nobody has taken */
    int helper_count;
    pthread_t helpers[];
};

static void take_tasks(struct pool *pool, const struct pool_job *job, int worker)
{
    while (!is_cancelled(job->cancelled)) {
        int64_t task = atomic_fetch_add_explicit(&pool->next, 1, memory_order_relaxed);
        if (task >= job->tasks)
            return;
        job->run(job->context, task, worker);
    }
}

static void *help(void *argument)
{
    struct pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->vacancies == 0) {
            pthread_cond_wait(&pool->posted, &pool->lock);
            continue;
        }
        const struct pool_job *job = pool->job;
        int worker = pool->vacancies--;
        pool->busy++;
        pthread_mutex_unlock(&pool->lock);
        take_tasks(pool, job, worker);
        pthread_mutex_lock(&pool->lock);
        if (--pool->busy == 0)
            pthread_cond_signal(&pool->finished);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct pool *pool_open(int threads, struct error *error)
{
    struct pool *pool = calloc(1, sizeof *pool + (size_t)threads * sizeof(pthread_t));
    if (!pool) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->posted, NULL);
    pthread_cond_init(&pool->finished, NULL);
    for (; pool->helper_count < threads - 1; pool->helper_count++) {
        int failure = pthread_create(&pool->helpers[pool->helper_count], NULL, help, pool);
        if (failure) {
            error_format(error, STATUS_UNAVAILABLE, "cannot start %d threads: %s", threads,
                         strerror(failure));
            pool_close(pool);
            return NULL;
        }
    }
    return pool;
}

void pool_close(struct pool *pool)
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

int pool_workers(const struct pool *pool, int64_t tasks)
{
    return tasks <= pool->helper_count ? (int)tasks : pool->helper_count + 1;
}

void pool_run(struct pool *pool, const struct pool_job *job)
{
    int helpers = (job->tasks < job->workers ? (int)job->tasks : job->workers) - 1;
    pthread_mutex_lock(&pool->lock);
    pool->next = 0;
    pool->job = job;
    pool->vacancies = helpers;
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < helpers; i++)
        pthread_cond_signal(&pool->posted);

    take_tasks(pool, job, 0);

    /* A helper that has not woken yet is not waited for. */
    pthread_mutex_lock(&pool->lock);
    pool->vacancies = 0;
    while (pool->busy > 0)
        pthread_cond_wait(&pool->finished, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
