/* Whether a task gets its memory now, later or never. This runs on the worker's thread. */
#pragma once

#include "server/runtime/worker.h"

enum admission { ADMITTED, DEFERRED, REFUSED };

/* A task that does not fit first has the caches dropped, and then waits for running tasks. */
enum admission admit(struct task *task, struct error *error);
