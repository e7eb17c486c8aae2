#include "server/runtime/scheduling/scheduler.h"

#include <stdio.h>
#include <string.h>

#include "server/base/log.h"
#include "server/base/machine.h"
#include "server/runtime/memory/plan_memory.h"
#include "server/runtime/scheduling/eviction.h"

/* One part in this many of a device is left for what back ends and libraries allocate. */
enum { HEADROOM_SHARE = 16 };

enum { MAX_CACHED_PLANS = 512, MAX_CACHED_PLAN_BYTES = 512 << 20, PLAN_CACHE_SHARE = 4 };

/* Threads spin after their last work for long enough that a client can send its next request. A CPU
 * device needs the cores itself, so there they spin only for about the time of a wake-up. */
enum {
    GPU_SPIN_NANOSECONDS = 4 * 1000 * 1000,
    CPU_SPIN_NANOSECONDS = 100 * 1000,
    CORES_TO_SPARE = 4,
};

/* They spin only where that leaves cores for the clients. With both kinds of device they never do,
 * since waiting for a GPU would take cores from the CPU device for as long as the GPU works. */
static void set_spin_time(struct mailbox *mailbox, struct device *const *devices, int count)
{
    int cpus = 0;
    for (int i = 0; i < count; i++)
        cpus += devices[i]->host_memory;
    mailbox->spare_cores = machine_cores() - count - 1;
    if (mailbox->spare_cores >= CORES_TO_SPARE && (cpus == 0 || cpus == count))
        mailbox->spin_ns = cpus ? CPU_SPIN_NANOSECONDS : GPU_SPIN_NANOSECONDS;
}

/* The devices' caches share a quarter of the budget for plans, which leaves room to make new ones.
 * Each may fill a quarter of its device with tables. */
static void limit_plan_cache(struct worker *worker, int worker_count)
{
    worker->device->plan_memory = &plan_memory;
    size_t device_bytes = worker->pool.capacity / PLAN_CACHE_SHARE;
    cache_init(&worker->plans, MAX_CACHED_PLANS,
               plan_memory_share(PLAN_CACHE_SHARE * (size_t)worker_count, MAX_CACHED_PLAN_BYTES),
               device_bytes < MAX_CACHED_PLAN_BYTES ? device_bytes : MAX_CACHED_PLAN_BYTES);
}

static int count_same(struct device *const *devices, int count, const struct device *device)
{
    int same = 0;
    for (int i = 0; i < count; i++)
        same += strcmp(devices[i]->name, device->name) == 0;
    return same;
}

/* On the host, what is free now would be no guide, since the page cache takes all that there is. */
static size_t choose_capacity(const struct device *device, size_t asked, int workers)
{
    size_t usual = device->shares_host_memory ? machine_memory() / 4 * 3 : device->capacity;
    usual -= usual / HEADROOM_SHARE;
    size_t most = device->shares_host_memory ? machine_memory() : usual;
    return !asked ? usual / (size_t)workers : asked < most ? asked : most;
}

bool scheduler_start(struct scheduler *scheduler, struct device *const *devices, int count,
                     size_t memory, struct mailbox *mailbox, struct error *error)
{
    set_spin_time(mailbox, devices, count);
    for (int i = 0; i < count; i++) {
        struct device *device = devices[i];
        char name[sizeof scheduler->workers[0]->name];
        int earlier = count_same(devices, i, device);
        snprintf(name, sizeof name, earlier ? "%s#%d" : "%s", device->name, earlier + 1);
        size_t capacity = choose_capacity(device, memory, count_same(devices, count, device));
        if (!(scheduler->workers[i] =
                  dispatcher_start(device, name, i, capacity, mailbox, error))) {
            while (++i < count)
                devices[i]->ops->close(devices[i]);
            return false;
        }
        limit_plan_cache(scheduler->workers[scheduler->count++], count);
        log_event(LOG_INFO, 0, "device %s: %s, %zu MiB", name, device->model, capacity >> 20);
    }
    return true;
}

void scheduler_stop(struct scheduler *scheduler)
{
    for (int i = 0; i < scheduler->count; i++)
        eviction_drop_all(scheduler->workers[i]);
    while (scheduler->count)
        dispatcher_stop(scheduler->workers[--scheduler->count]);
}

struct worker *scheduler_find(const struct scheduler *scheduler, const char *name,
                              struct error *error)
{
    char names[MAX_DEVICES * (sizeof scheduler->workers[0]->name + 2)] = "";
    for (int i = 0; i < scheduler->count; i++)
        if (strcmp(scheduler->workers[i]->name, name) == 0)
            return scheduler->workers[i];
    for (int i = 0, length = 0; i < scheduler->count; i++)
        length += sprintf(names + length, "%s%s", i ? ", " : "", scheduler->workers[i]->name);
    error_format(error, STATUS_NOT_FOUND, "the server has no device '%.32s'; it has %s", name,
                 names);
    return NULL;
}

struct worker *scheduler_first_gpu(const struct scheduler *scheduler)
{
    for (int i = 0; i < scheduler->count; i++)
        if (!scheduler->workers[i]->device->host_memory)
            return scheduler->workers[i];
    return NULL;
}

static bool is_better(const struct worker *a, const struct worker *b, const size_t *resident)
{
    if (resident && resident[a->index] != resident[b->index])
        return resident[a->index] > resident[b->index];
    if (a->device->host_memory != b->device->host_memory)
        return b->device->host_memory;
    return a->counters.queued < b->counters.queued;
}

struct worker *scheduler_place(const struct scheduler *scheduler, const size_t *resident,
                               const struct account *account)
{
    struct worker *best = scheduler->workers[account->home % scheduler->count];
    for (int i = 0; i < scheduler->count; i++)
        if (is_better(scheduler->workers[i], best, resident))
            best = scheduler->workers[i];
    return best;
}

bool scheduler_has_lost_a_device(const struct scheduler *scheduler)
{
    for (int i = 0; i < scheduler->count; i++)
        if (scheduler->workers[i]->lost)
            return true;
    return false;
}
