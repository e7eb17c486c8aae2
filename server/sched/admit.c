#include "server/sched/admit.h"

static const uint64_t PATIENCE_NANOSECONDS = UINT64_C(30) * 1000 * 1000 * 1000;

/* On the loop's thread, which owns the caches. */
static void drop_caches(struct letter *plea, bool (*plans)(const struct cached *))
{
    struct worker *worker = CONTAINER_OF(plea, struct worker, plea);
    array_drop_replicas(worker);
    cache_drop(&worker->plans, plans);
    worker->pleading = false;
    worker->busy--;
}

static void on_plea(struct letter *plea)
{
    drop_caches(plea, compiled_holds_device_memory);
}

/* Any plan may hold device memory that a library does not report, as cuFFT's do. */
static void on_last_plea(struct letter *plea)
{
    drop_caches(plea, NULL);
}

static void plead(struct worker *worker, bool last)
{
    if (atomic_exchange(&worker->pleading, true))
        return;
    worker->busy++;
    worker->plea.open = last ? on_last_plea : on_plea;
    letters_add(&worker->outbox, &worker->plea);
}

static enum admission wait_or_refuse(struct chain *chain, bool hopeless)
{
    uint64_t now = uv_hrtime();
    if (!atomic_exchange(&chain->starved, true))
        chain->starved_since = now;
    return hopeless || now - chain->starved_since > PATIENCE_NANOSECONDS ? REFUSED : DEFERRED;
}

static enum admission over_quota(struct task *task, size_t needed, bool quiet, struct error *error)
{
    const struct account *account = task->chain->account;
    size_t held = account->held;
    error_format(error, STATUS_NO_MEMORY,
                 "over this client's quota: %zu bytes are needed, and %zu of its %zu are free",
                 needed, held < account->quota ? account->quota - held : 0, account->quota);
    return wait_or_refuse(task->chain, quiet || needed > account->quota);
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
    struct chain *chain = task->chain;
    bool hopeless = chain->starved && quiet && chain->pleaded_when_quiet;
    if (!chain->starved || (quiet && !hopeless)) {
        chain->pleaded_when_quiet = quiet;
        plead(worker, quiet);
    }
    return wait_or_refuse(chain, hopeless);
}

enum admission admit(struct task *task, struct error *error)
{
    struct worker *worker = task->worker;
    struct account *account = task->chain->account;
    /* These come first: if nothing is busy now, all that will come back is back already. */
    bool account_quiet = account->busy == 0;
    bool device_quiet = worker->busy == 0 && !worker->has_mail;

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
    task->chain->starved = false;
    account->busy++;
    worker->busy++;
    return ADMITTED;
}
