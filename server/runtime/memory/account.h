/* One client, as the devices see it: what it holds, and its place in each device's turns. */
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
    size_t quota; /* 0 for none */
    atomic_size_t held;
    atomic_int busy; /* tasks that have begun, and whose memory the loop may yet give back */
    unsigned home;   /* picks among devices that are equally loaded */
    struct client_queue client_queues[MAX_DEVICES];
};

/* NULL when there is no memory. */
struct account *account_new(size_t quota);
