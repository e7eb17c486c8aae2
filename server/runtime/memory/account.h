/* An account: one client as the devices see it, with the device memory that it holds and its place
 * in each device's turns. The client's lease, requests and arrays hold references, which only the
 * loop's thread takes and drops. Workers update the atomic fields too. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "server/base/refcount.h"

enum { MAX_DEVICES = 16 };

/* One client's task queues on one device. Only that device's worker thread uses it. */
struct client_queue {
    TAILQ_HEAD(, task_queue) task_queues; /* those with a task to start */
    TAILQ_ENTRY(client_queue) link;
};

struct account {
    struct refcounted base;
    size_t quota;       /* in bytes; 0 for no limit */
    atomic_size_t held; /* bytes, on all devices together */
    atomic_int busy;    /* admitted tasks, whose memory may yet be freed */
    unsigned home;      /* picks among devices that are equally loaded */
    struct client_queue client_queues[MAX_DEVICES];
};

/* NULL when there is no memory. */
struct account *account_new(size_t quota);
