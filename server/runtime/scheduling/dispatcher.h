/* The dispatcher: a worker's thread, which queues tasks on the device and posts them back to the
 * loop when they are done. It serves clients round-robin, and each client's requests likewise, in
 * turns of about 1 ms. It keeps only about 2 ms of work queued on each stream, so that a newcomer
 * never waits behind a long backlog. Only the loop's thread calls these functions. */
#pragma once

#include "server/runtime/scheduling/task.h"

/* Makes a worker and starts its thread. NULL on failure. Either way it takes over the device. */
struct worker *dispatcher_start(struct device *device, const char *name, int index, size_t capacity,
                                struct mailbox *mailbox, struct error *error);
/* Ends the thread and frees the worker. Every task must have come back, and every array and plan
 * must have been released. */
void dispatcher_stop(struct worker *worker);

/* Appends a task to `pending`, for worker_post_all to send. It comes back through task->done. */
void dispatcher_add_task(struct worker *worker, struct task_queue *task_queue, struct task *task,
                         struct message_queue *pending);
