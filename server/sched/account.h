/* One client, as the devices see it: what it holds, and its place in each device's turns. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "server/base/object.h"

enum { MAX_DEVICES = 16 };

/* Belongs to the thread of one device's worker. */
struct flow {
    TAILQ_HEAD(, chain) chains; /* those with a task to start */
    TAILQ_ENTRY(flow) link;
};

struct account {
    struct object object;
    size_t quota; /* 0 for none */
    atomic_size_t held;
    atomic_int busy; /* tasks that have begun, and whose memory the loop may yet give back */
    unsigned home;   /* picks among devices that are equally loaded */
    struct flow flows[MAX_DEVICES];
};

/* NULL when there is no memory. */
struct account *account_new(size_t quota);
