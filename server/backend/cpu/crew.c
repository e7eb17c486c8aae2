#include "server/backend/cpu/crew.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct crew {
    pthread_mutex_t lock; /* over all but `next` */
    pthread_cond_t posted, finished;
    const struct crew_job *job;
    int vacancies; /* how many more helpers may join the job. Each takes this as its number. */
    int busy;      /* helpers that are in the job */
    bool closing;
    _Atomic int64_t next; /* the first task that nobody has taken */
    int helper_count;
    pthread_t helpers[];
};

static void take_tasks(struct crew *crew, const struct crew_job *job, int worker)
{
    while (!is_cancelled(job->cancelled)) {
        int64_t task = atomic_fetch_add_explicit(&crew->next, 1, memory_order_relaxed);
        if (task >= job->tasks)
            return;
        job->run(job->context, task, worker);
    }
}

static void *help(void *argument)
{
    struct crew *crew = argument;
    pthread_mutex_lock(&crew->lock);
    while (!crew->closing) {
        if (crew->vacancies == 0) {
            pthread_cond_wait(&crew->posted, &crew->lock);
            continue;
        }
        const struct crew_job *job = crew->job;
        int worker = crew->vacancies--;
        crew->busy++;
        pthread_mutex_unlock(&crew->lock);
        take_tasks(crew, job, worker);
        pthread_mutex_lock(&crew->lock);
        if (--crew->busy == 0)
            pthread_cond_signal(&crew->finished);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

struct crew *crew_open(int threads, struct error *error)
{
    struct crew *crew = calloc(1, sizeof *crew + (size_t)threads * sizeof(pthread_t));
    if (!crew) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    pthread_mutex_init(&crew->lock, NULL);
    pthread_cond_init(&crew->posted, NULL);
    pthread_cond_init(&crew->finished, NULL);
    for (; crew->helper_count < threads - 1; crew->helper_count++) {
        int failure = pthread_create(&crew->helpers[crew->helper_count], NULL, help, crew);
        if (failure) {
            error_format(error, STATUS_UNAVAILABLE, "cannot start %d threads: %s", threads,
                         strerror(failure));
            crew_close(crew);
            return NULL;
        }
    }
    return crew;
}

void crew_close(struct crew *crew)
{
    pthread_mutex_lock(&crew->lock);
    crew->closing = true;
    pthread_cond_broadcast(&crew->posted);
    pthread_mutex_unlock(&crew->lock);
    for (int i = 0; i < crew->helper_count; i++)
        pthread_join(crew->helpers[i], NULL);
    pthread_cond_destroy(&crew->posted);
    pthread_cond_destroy(&crew->finished);
    pthread_mutex_destroy(&crew->lock);
    free(crew);
}

int crew_workers(const struct crew *crew, int64_t tasks)
{
    return tasks <= crew->helper_count ? (int)tasks : crew->helper_count + 1;
}

void crew_run(struct crew *crew, const struct crew_job *job)
{
    int helpers = (job->tasks < job->workers ? (int)job->tasks : job->workers) - 1;
    pthread_mutex_lock(&crew->lock);
    crew->next = 0;
    crew->job = job;
    crew->vacancies = helpers;
    pthread_mutex_unlock(&crew->lock);
    for (int i = 0; i < helpers; i++)
        pthread_cond_signal(&crew->posted);

    take_tasks(crew, job, 0);

    /* A helper that has not woken yet is not waited for. */
    pthread_mutex_lock(&crew->lock);
    crew->vacancies = 0;
    while (crew->busy > 0)
        pthread_cond_wait(&crew->finished, &crew->lock);
    pthread_mutex_unlock(&crew->lock);
}
