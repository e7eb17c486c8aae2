#include "server/runtime/scheduling/admit.h"

static const uint64_t PATIENCE_NANOSECONDS = UINT64_C(30) * 1000 * 1000 * 1000;

/* On the loop's thread, which owns the caches. */
static void drop_caches(struct message *eviction, bool (*plans)(const struct cached *))
{
    struct worker *worker = CONTAINER_OF(eviction, struct worker, eviction);
    array_drop_replicas(worker);
    cache_drop(&worker->plans, plans);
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

static void request_eviction(struct worker *worker, bool last)
{
    if (atomic_exchange(&worker->eviction_requested, true))
        return;
    worker->busy++;
    worker->eviction.deliver = last ? on_full_eviction : on_eviction;
    message_queue_push(&worker->outbox, &worker->eviction);
}

static enum admission wait_or_refuse(struct task_queue *task_queue, bool hopeless)
{
    uint64_t now = uv_hrtime();
    if (!atomic_exchange(&task_queue->starved, true))
        task_queue->starved_since = now;
    return hopeless || now - task_queue->starved_since > PATIENCE_NANOSECONDS ? REFUSED : DEFERRED;
}

static enum admission over_quota(struct task *task, size_t needed, bool quiet, struct error *error)
{
    const struct account *account = task->task_queue->account;
    size_t held = account->held;
    error_format(error, STATUS_NO_MEMORY,
                 "over this client's quota: %zu bytes are needed, and %zu of its %zu are free",
                 needed, held < account->quota ? account->quota - held : 0, account->quota);
    return wait_or_refuse(task->task_queue, quiet || needed > account->quota);
}

static enum admission no_room(struct task *task, size_t needed, bool quiet, struct error *error)
{
    struct worker *worker = task->worker;
    size_t room = pool_room(&worker->pool);
    if (needed <= room)
        error_prefix(error, "out of memory on %s: %zu bytes are needed, and %zu should be free",
                     worker->name, needed, room);
    else
        worker_has_no_room(worker, needed, error);
    /* Caches are dropped at once, and again at the last, as the tasks it waited for add to them. */
    struct task_queue *task_queue = task->task_queue;
    bool hopeless = task_queue->starved && quiet && task_queue->evicted_when_quiet;
    if (!task_queue->starved || (quiet && !hopeless)) {
        task_queue->evicted_when_quiet = quiet;
        request_eviction(worker, quiet);
    }
    return wait_or_refuse(task_queue, hopeless);
}

enum admission admit(struct task *task, struct error *error)
{
    struct worker *worker = task->worker;
    struct account *account = task->task_queue->account;
    /* These come first: if nothing is busy now, all that will come back is back already. */
    bool account_quiet = account->busy == 0;
    bool device_quiet = worker->busy == 0 && !worker->has_messages;

    size_t needed = task_needs(task);
    if (needed > worker->pool.capacity) {
        worker_has_no_room(worker, needed, error);
        return REFUSED;
    }
    size_t held = atomic_fetch_add(&account->held, needed) + needed;
    if (needed && account->quota && !task->beyond_quota && held > account->quota) {
        account->held -= needed;
        return over_quota(task, needed, account_quiet, error);
    }
    if (!task_begin(task, error)) {
        account->held -= needed;
        return error->status == STATUS_NO_MEMORY ? no_room(task, needed, device_quiet, error)
                                                 : REFUSED;
    }
    task->begun = true;
    task->task_queue->starved = false;
    account->busy++;
    worker->busy++;
    return ADMITTED;
}
