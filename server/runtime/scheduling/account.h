/* An account: one client as the devices see it, with its place in each device's turns. The
 * client's lease owns it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

enum { MAX_DEVICES = 16 };

/* One client's task queues on one device. Only that device's worker thread uses it. */
struct client_queue {
    TAILQ_HEAD(, task_queue) task_queues; /* those with a task to start */
    TAILQ_ENTRY(client_queue) link;
};

struct account {
    uint64_t serial; /* unique in the life of the daemon, and never 0 */
    unsigned home;   /* picks among devices that are equally loaded */
    struct client_queue client_queues[MAX_DEVICES];
};

void account_init(struct account *account, unsigned home);
