/* Admission control: whether a task gets its device memory now, later or never, given its client's
 * quota and the room on the device. Only the worker's thread calls it. */
#pragma once

#include "server/runtime/scheduling/task.h"

enum admission { ADMITTED, DEFERRED, REFUSED };

/* An admitted task has all its memory. A deferred one is to be tried again: the caches are being
 * evicted, or running tasks may yet free memory. It is refused, with the error set, once nothing
 * more can come free, or after 30 s. */
enum admission admit(struct task *task, struct error *error);
