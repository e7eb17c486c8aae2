/* The scheduler: the daemon's workers, one for each device, and the placement of work among them.
 * main.c owns the one scheduler, and only the loop's thread uses it.
 *
 * In this folder, each module calls only those after it: scheduler, dispatcher (turns on a device),
 * side (long runs), admit (memory for a task), eviction, task. */
#pragma once

#include "server/runtime/scheduling/dispatcher.h"

/* Start it zeroed. */
struct scheduler {
    struct worker *workers[MAX_DEVICES];
    int count;
    /* For `status`: why a GPU is not used, or what it cannot do. */
    struct error notices[2 * MAX_DEVICES];
    int notice_count;
};

/* Starts a worker for each device, and takes over all the devices, even on failure. `memory` caps
 * each worker's pool, in bytes. With 0, the workers of a device share most of its capacity. */
bool scheduler_start(struct scheduler *scheduler, struct device *const *devices, int count,
                     size_t memory, struct mailbox *mailbox, struct error *error);
void scheduler_stop(struct scheduler *scheduler);

/* NULL on failure. */
struct worker *scheduler_find(const struct scheduler *scheduler, const char *name,
                              struct error *error);
/* NULL if there is none. */
struct worker *scheduler_first_gpu(const struct scheduler *scheduler);

/* Chooses the worker that already holds the most bytes of a request's inputs. `resident` has those
 * bytes for each worker, or is NULL. Among equals a GPU beats a CPU, and then the shortest queue
 * wins. */
struct worker *scheduler_place(const struct scheduler *scheduler, const size_t *resident,
                               const struct account *account);

bool scheduler_has_lost_a_device(const struct scheduler *scheduler);
