/* The values that a loop carries from one step to the next, when those steps need different plans.
 * Steps that share a plan are one task, which carries them itself. Call these on the loop's thread,
 * inside the guard of the job's arena. */
#pragma once

#include "server/service/commands/run/invocation.h"

/* Zero it to start. Its references outlast job_rewind, which drops the job's own. */
struct carry {
    struct refcounted **arrays; /* by input, or NULL for one that is not carried */
    int count;
};

/* Whether the carried outputs have their inputs' types, so that the next step needs no new plan. */
bool carry_is_steady(const struct invocation *invocation, const struct lowered *lowered);
/* Binds each carried input to its output of a step that is done. */
void carry_rebind(struct job *job, struct carry *carry, struct invocation *invocation,
                  const struct lowered *lowered, struct device_array *const *outputs);
void carry_release(const struct carry *carry);
