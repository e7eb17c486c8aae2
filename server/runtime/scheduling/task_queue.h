/* A task queue: the tasks of one request. They run in order, and those after a failure are skipped.
 * The request owns the queue, and starts it zeroed but for its account and quota. While any of its
 * tasks is with a worker, further ones must go to the same worker. */
#pragma once

#include "server/backend/device.h"
#include "server/runtime/memory/quota.h"
#include "server/runtime/scheduling/account.h"

struct task_queue {
    struct account *account;
    struct quota *quota;
    atomic_bool cancelled; /* set by the loop */
    atomic_bool starved;   /* its next task is waiting for device memory or for quota */

    /* Only the worker's thread uses these, until the last task has come back. */
    bool failed;
    struct error error;
    STAILQ_HEAD(, task) tasks; /* those not yet done */
    struct task *next;         /* the first with a step to start; NULL unless in a client queue */
    struct task *latest;       /* the one that started a step last, if any is in flight */
    int in_flight;             /* steps that are queued on the device */
    enum stream stream;        /* where they are queued */
    uint64_t starved_since;    /* by uv_hrtime */
    bool evicted_when_idle;    /* since it starved, the caches were dropped on an idle device */
    unsigned unloads_seen;     /* the worker's `unloads`, when it last asked for an eviction */
    TAILQ_ENTRY(task_queue) link;
};
