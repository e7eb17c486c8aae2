#include "server/runtime/scheduling/admit.h"

#include "server/runtime/scheduling/eviction.h"

static const uint64_t MAX_WAIT_NANOSECONDS = UINT64_C(30) * 1000 * 1000 * 1000;

static enum admission wait_or_refuse(struct task_queue *task_queue, bool hopeless)
{
    uint64_t now = uv_hrtime();
    if (!atomic_exchange(&task_queue->starved, true))
        task_queue->starved_since = now;
    return hopeless || now - task_queue->starved_since > MAX_WAIT_NANOSECONDS ? REFUSED : DEFERRED;
}

static enum admission over_quota(struct task *task, size_t needed, bool idle, struct error *error)
{
    const struct quota *quota = task->task_queue->quota;
    quota_is_exceeded(quota, needed, error);
    return wait_or_refuse(task->task_queue, idle || needed > quota->limit);
}

static enum admission no_room(struct task *task, size_t needed, bool idle, struct error *error)
{
    struct worker *worker = task->worker;
    size_t room = pool_room(&worker->pool);
    if (needed <= room)
        error_prefix(error, "out of memory on %s: %zu bytes are needed, and %zu should be free",
                     worker->name, needed, room);
    else
        worker_has_no_room(worker, needed, error);
    /* The caches are evicted at the first failure. They are evicted again, whole, once the device
     * is idle, because the tasks that ran meanwhile have added to them. And eviction goes on for as
     * long as it finds saved arrays to unload. */
    struct task_queue *task_queue = task->task_queue;
    unsigned unloads = worker->unloads;
    bool worth_trying = !task_queue->starved || unloads != task_queue->unloads_seen;
    bool hopeless = !worth_trying && idle && task_queue->evicted_when_idle;
    if (worth_trying || (idle && !hopeless)) {
        task_queue->evicted_when_idle = idle;
        task_queue->unloads_seen = unloads;
        eviction_request(worker, idle, needed > room ? needed - room : needed);
    }
    return wait_or_refuse(task_queue, hopeless);
}

enum admission admit(struct task *task, struct error *error)
{
    struct worker *worker = task->worker;
    struct quota *quota = task->task_queue->quota;
    /* Read these before trying: only if nothing was busy then does a failure prove that no memory
     * is still to come back. */
    bool quota_idle = quota->busy == 0;
    bool device_idle = worker->busy == 0 && !worker->has_messages;

    size_t needed = task_needed_bytes(task);
    size_t with_copies = needed > worker->pool.capacity ? needed : needed + task->staged_bytes;
    if (with_copies > worker->pool.capacity) {
        worker_has_no_room(worker, with_copies, error);
        return REFUSED;
    }
    size_t held = atomic_fetch_add(&quota->held, needed) + needed;
    if (needed && quota->limit && !task->beyond_quota && held > quota->limit) {
        quota->held -= needed;
        return over_quota(task, needed, quota_idle, error);
    }
    if (!task_take_memory(task, error)) {
        quota->held -= needed;
        return error->status == STATUS_NO_MEMORY ? no_room(task, with_copies, device_idle, error)
                                                 : REFUSED;
    }
    task->admitted = true;
    task->task_queue->starved = false;
    quota->busy++;
    worker->busy++;
    return ADMITTED;
}
