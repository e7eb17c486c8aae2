/* The values that a repeat carries on from a step that ran alone (compiler/passes/repeat.h). Call
 * these on the loop's thread, inside the guard of the job's arena. */
#pragma once

#include "server/service/commands/run/invocation.h"

/* Zero it to start. Its references outlast job_rewind, which drops the job's own. */
struct carried_arrays {
    struct refcounted **arrays; /* by input, or NULL for one that is not carried */
    int count;
};

/* Binds each carried input to its output of a step that is done. */
void carry_rebind(struct job *job, struct carried_arrays *carry, struct invocation *invocation,
                  const struct lowered *lowered, struct device_array *const *outputs);
void carry_release(const struct carried_arrays *carry);
