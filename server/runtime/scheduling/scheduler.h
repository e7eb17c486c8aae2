/* The daemon's devices, and the choice among them. Only the loop's thread calls these. */
#pragma once

#include "server/runtime/worker.h"

/* Start it zeroed. */
struct scheduler {
    struct worker *workers[MAX_DEVICES];
    int count;
};

/* Starts a worker for each device, and owns them all, even on failure. `memory` caps each; with 0,
 * workers of the same device share most of what it has. */
bool scheduler_start(struct scheduler *scheduler, struct device *const *devices, int count,
                     size_t memory, struct mailbox *mailbox, struct error *error);
void scheduler_stop(struct scheduler *scheduler);

/* NULL on failure. */
struct worker *scheduler_find(const struct scheduler *scheduler, const char *name,
                              struct error *error);
/* NULL if there is none. */
struct worker *scheduler_first_gpu(const struct scheduler *scheduler);

/* The worker with the most `resident` bytes (which has one entry for each, or is NULL), and among
 * equals the least loaded. Load alone never moves work from a GPU to a CPU. */
struct worker *scheduler_place(const struct scheduler *scheduler, const size_t *resident,
                               const struct account *account);

bool scheduler_has_lost_a_device(const struct scheduler *scheduler);
