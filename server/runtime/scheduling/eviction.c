#include "server/runtime/scheduling/eviction.h"

#include "server/runtime/compiled.h"

/* On the loop's thread. */
static void drop_caches(struct message *eviction, bool (*plans)(const struct cached *))
{
    struct worker *worker = CONTAINER_OF(eviction, struct worker, eviction);
    array_drop_replicas(worker);
    cache_drop(&worker->plans, plans);
    if (worker->unload_saved)
        worker->unloads +=
            worker->unload_saved(worker->unload_context, worker, worker->wanted_bytes);
    worker->eviction_requested = false;
    worker->busy--;
}

static void on_eviction(struct message *eviction)
{
    drop_caches(eviction, compiled_holds_device_memory);
}

/* Any plan may hold device memory that a library does not report, as cuFFT's do. */
static void on_full_eviction(struct message *eviction)
{
    drop_caches(eviction, NULL);
}

void eviction_request(struct worker *worker, bool all_plans, size_t bytes)
{
    if (atomic_exchange(&worker->eviction_requested, true))
        return;
    worker->busy++;
    worker->wanted_bytes = bytes;
    worker->eviction.deliver = all_plans ? on_full_eviction : on_eviction;
    message_queue_push(&worker->outbox, &worker->eviction);
}

void eviction_drop_all(struct worker *worker)
{
    array_drop_replicas(worker);
    cache_free(&worker->plans);
}
