/* Runs that go *aside*: off their device's streams, so that they hold up nobody. Those are runs
 * with a long section, and runs of clients' own kernels. Each gets a thread, which takes its cursor
 * from start to end on a side device (server/backend/device.h). The system then shares the
 * processor between it and the worker.
 *
 * A client's kernel may have read or damaged anything in its side device. So that device serves
 * only that client from then on, and had served nobody before.
 *
 * A worker's dispatcher owns its sides. These functions are for the worker's thread. */
#pragma once

#include "server/runtime/scheduling/admit.h"

enum { MAX_SIDES = 4 };

/* Start it zeroed. While it has a task, the side's own thread uses all but `task` and `owner`. */
struct side {
    struct task *task; /* that it is running, or NULL */
    struct device *device;
    bool used;      /* its device has run something */
    uint64_t owner; /* the account whose kernels its device may run, or 0 for c32's own code */
    bool outdated;  /* its device must be replaced before the next run */

    uv_thread_t thread;
    struct message done;
    enum side_outcome {
        SIDE_SUCCEEDED,
        SIDE_FAILED,
        SIDE_DECLINED, /* nothing has run, and the task may run on the device's own stream */
    } outcome;
    struct error error;
};

/* Whether a task that has not started should go aside. */
bool side_is_wanted(const struct task *task);

/* The side that the task should use, or NULL if it must wait for one. */
struct side *side_choose(struct side *sides, const struct task *task);

/* As `admit`, with room for the side's copies of the arrays. A long run that has room only without
 * them is declined, and DEFERRED. */
enum admission side_admit(struct task *task, struct error *error);

/* The task has been admitted. `on_done` will be delivered side->done, and must call side_finish. */
void side_start(struct side *side, struct task *task, void (*on_done)(struct message *));

/* Returns the task, whose outcome and error stay in the side. */
struct task *side_finish(struct side *side);

int side_count_busy(const struct side *sides);

/* Opens a side device that has served nobody, if there is none and there is room for one. */
void side_prepare_spare(struct side *sides, struct device *device);

/* Closes idle sides' devices. With `keep_ready` it keeps an unused one, for the next client's
 * kernel, and one that has run only c32's own code. */
void side_close_idle(struct side *sides, bool keep_ready);
