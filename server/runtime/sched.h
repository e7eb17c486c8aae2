/* The daemon's devices, and the choice among them. Only the loop's thread calls these. */
#pragma once

#include "server/runtime/worker.h"

/* Start it zeroed. */
struct sched {
    struct worker *workers[MAX_DEVICES];
    int count;
};

/* Starts a worker for each device, and owns them all, even on failure. `memory` caps each; with 0,
 * workers of the same device share most of what it has. */
bool sched_start(struct sched *sched, struct device *const *devices, int count, size_t memory,
                 struct mailbox *mailbox, struct error *error);
void sched_stop(struct sched *sched);

/* NULL on failure. */
struct worker *sched_find(const struct sched *sched, const char *name, struct error *error);
/* NULL if there is none. */
struct worker *sched_first_gpu(const struct sched *sched);

/* The worker with the most `resident` bytes (which has one entry for each, or is NULL), and among
 * equals the least loaded. Load alone never moves work from a GPU to a CPU. */
struct worker *sched_place(const struct sched *sched, const size_t *resident,
                           const struct account *account);

bool sched_has_lost_a_device(const struct sched *sched);
