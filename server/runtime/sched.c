#include "server/runtime/sched.h"

#include <stdio.h>
#include <string.h>

#include "server/base/log.h"

/* Left for what back ends and their libraries allocate by themselves. */
enum { HEADROOM_SHARE = 16 };

/* Long enough for a client to look at a reply and send its next request. */
enum { LINGER_NANOSECONDS = 4 * 1000 * 1000, CORES_TO_SPARE = 4 };

/* Only where that takes no core from a CPU device, or from the clients. */
static uint64_t spin_time_for(struct device *const *devices, int count)
{
    for (int i = 0; i < count; i++)
        if (devices[i]->host_memory)
            return 0;
    return (int)uv_available_parallelism() > count + CORES_TO_SPARE ? LINGER_NANOSECONDS : 0;
}

static int count_same(struct device *const *devices, int count, const struct device *device)
{
    int same = 0;
    for (int i = 0; i < count; i++)
        same += strcmp(devices[i]->name, device->name) == 0;
    return same;
}

bool sched_start(struct sched *sched, struct device *const *devices, int count, size_t memory,
                 struct mailbox *mailbox, struct error *error)
{
    mailbox->spin_ns = spin_time_for(devices, count);
    for (int i = 0; i < count; i++) {
        struct device *device = devices[i];
        char name[sizeof sched->workers[0]->name];
        int earlier = count_same(devices, i, device);
        snprintf(name, sizeof name, earlier ? "%s#%d" : "%s", device->name, earlier + 1);
        size_t most = device->capacity - device->capacity / HEADROOM_SHARE;
        size_t capacity = memory ? memory : most / count_same(devices, count, device);
        if (capacity > most)
            capacity = most;

        if (!(sched->workers[i] = worker_start(device, name, i, capacity, mailbox, error))) {
            while (++i < count)
                devices[i]->ops->close(devices[i]);
            return false;
        }
        sched->count++;
        log_event(LOG_INFO, 0, "device %s: %s, %zu MiB", name, device->model, capacity >> 20);
    }
    return true;
}

void sched_stop(struct sched *sched)
{
    for (int i = 0; i < sched->count; i++)
        worker_drop_caches(sched->workers[i]);
    while (sched->count)
        worker_stop(sched->workers[--sched->count]);
}

struct worker *sched_find(const struct sched *sched, const char *name, struct error *error)
{
    char names[MAX_DEVICES * (sizeof sched->workers[0]->name + 2)] = "";
    for (int i = 0; i < sched->count; i++)
        if (strcmp(sched->workers[i]->name, name) == 0)
            return sched->workers[i];
    for (int i = 0, length = 0; i < sched->count; i++)
        length += sprintf(names + length, "%s%s", i ? ", " : "", sched->workers[i]->name);
    error_format(error, STATUS_NOT_FOUND, "the server has no device '%.32s'; it has %s", name,
                 names);
    return NULL;
}

struct worker *sched_first_gpu(const struct sched *sched)
{
    for (int i = 0; i < sched->count; i++)
        if (!sched->workers[i]->device->host_memory)
            return sched->workers[i];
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

struct worker *sched_place(const struct sched *sched, const size_t *resident,
                           const struct account *account)
{
    struct worker *best = sched->workers[account->home % sched->count];
    for (int i = 0; i < sched->count; i++)
        if (is_better(sched->workers[i], best, resident))
            best = sched->workers[i];
    return best;
}

bool sched_has_lost_a_device(const struct sched *sched)
{
    for (int i = 0; i < sched->count; i++)
        if (sched->workers[i]->lost)
            return true;
    return false;
}
