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
    const struct account *account = task->task_queue->account;
    size_t held = account->held;
    error_format(error, STATUS_NO_MEMORY,
                 "over this client's quota: %zu bytes are needed, and %zu of its %zu are free",
                 needed, held < account->quota ? account->quota - held : 0, account->quota);
    return wait_or_refuse(task->task_queue, idle || needed > account->quota);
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
     * is idle, because the tasks that ran meanwhile have added to them. */
    struct task_queue *task_queue = task->task_queue;
    bool hopeless = task_queue->starved && idle && task_queue->evicted_when_idle;
    if (!task_queue->starved || (idle && !hopeless)) {
        task_queue->evicted_when_idle = idle;
        eviction_request(worker, idle);
    }
    return wait_or_refuse(task_queue, hopeless);
}

enum admission admit(struct task *task, struct error *error)
{
    struct worker *worker = task->worker;
    struct account *account = task->task_queue->account;
    /* Read these before trying: only if nothing was busy then does a failure prove that no memory
     * is still to come back. */
    bool account_idle = account->busy == 0;
    bool device_idle = worker->busy == 0 && !worker->has_messages;

    size_t needed = task_needed_bytes(task);
    if (needed > worker->pool.capacity) {
        worker_has_no_room(worker, needed, error);
        return REFUSED;
    }
    size_t held = atomic_fetch_add(&account->held, needed) + needed;
    if (needed && account->quota && !task->beyond_quota && held > account->quota) {
        account->held -= needed;
        return over_quota(task, needed, account_idle, error);
    }
    if (!task_take_memory(task, error)) {
        account->held -= needed;
        return error->status == STATUS_NO_MEMORY ? no_room(task, needed, device_idle, error)
                                                 : REFUSED;
    }
    task->admitted = true;
    task->task_queue->starved = false;
    account->busy++;
    worker->busy++;
    return ADMITTED;
}
