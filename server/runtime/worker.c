#include "server/runtime/worker.h"

#include <stdio.h>

#include "server/base/log.h"

enum { STALLED_SECONDS = 10 };

bool worker_init(struct worker *worker, struct device *device, const char *name, int index,
                 size_t capacity, struct mailbox *mailbox)
{
    worker->device = device;
    worker->index = index;
    worker->mailbox = mailbox;
    snprintf(worker->name, sizeof worker->name, "%s", name);
    return uv_random(NULL, NULL, &worker->seed_key, sizeof worker->seed_key, 0, NULL) == 0 &&
           pool_init(&worker->pool, device, capacity) && uv_mutex_init(&worker->mutex) == 0 &&
           uv_cond_init(&worker->wakeup) == 0;
}

void worker_destroy(struct worker *worker)
{
    worker->device->ops->close(worker->device);
    uv_cond_destroy(&worker->wakeup);
    uv_mutex_destroy(&worker->mutex);
}

bool worker_deliver_messages(struct worker *worker)
{
    if (!worker->has_messages)
        return false;
    struct message_queue messages = {0};
    uv_mutex_lock(&worker->mutex);
    message_queue_move(&messages, &worker->inbox);
    worker->has_messages = false;
    uv_mutex_unlock(&worker->mutex);
    message_queue_deliver(&messages);
    return true;
}

bool worker_sleep(struct worker *worker, uint64_t nanoseconds)
{
    uv_mutex_lock(&worker->mutex);
    bool woken =
        worker->inbox.first || uv_cond_timedwait(&worker->wakeup, &worker->mutex, nanoseconds) == 0;
    uv_mutex_unlock(&worker->mutex);
    if (woken)
        worker->has_messages = true; /* the sender may not have got that far */
    return woken;
}

void worker_post_all(struct worker *worker, struct message_queue *messages)
{
    uv_mutex_lock(&worker->mutex);
    message_queue_move(&worker->inbox, messages);
    uv_mutex_unlock(&worker->mutex);
    /* Set after unlocking, or a polling worker would find the mutex held and go to sleep on it. */
    worker->has_messages = true;
    uv_cond_signal(&worker->wakeup);
}

void worker_post(struct worker *worker, struct message *message)
{
    struct message_queue one = {0};
    message_queue_push(&one, message);
    worker_post_all(worker, &one);
}

void worker_lose(struct worker *worker, const struct error *why)
{
    if (!atomic_exchange(&worker->lost, true))
        log_event(LOG_ERROR, 0, "device %s is lost: %s", worker->name, why->text);
}

bool worker_is_stalled(const struct worker *worker)
{
    uint64_t progressed_at = worker->progressed_at;
    return progressed_at && (double)(uv_hrtime() - progressed_at) * 1e-9 > STALLED_SECONDS;
}

uint64_t worker_next_seed(struct worker *worker)
{
    uint64_t number = worker->seeds_given++;
    return XXH3_64bits_withSeed(&number, sizeof number, worker->seed_key);
}

bool worker_has_no_room(struct worker *worker, size_t needed, struct error *error)
{
    return error_set(error, STATUS_NO_MEMORY,
                     "out of memory on %s: %zu bytes are needed, and %zu of %zu are free",
                     worker->name, needed, pool_room(&worker->pool), worker->pool.capacity);
}

size_t worker_used_bytes(struct worker *worker)
{
    size_t used = pool_usage(&worker->pool).used, cached = worker->cached_array_bytes;
    return used > cached ? used - cached : 0;
}

size_t worker_cached_bytes(struct worker *worker)
{
    struct pool_usage usage = pool_usage(&worker->pool);
    return usage.spare + usage.plans + worker->cached_array_bytes;
}
