/* Lets a run write its outputs into memory that exists already: that of an input whose handle the
 * run consumes, or a client's GPU memory. `compiled` is the plan that is about to run. Call these
 * on the loop's thread, inside the guard of the job's arena. */
#pragma once

#include "server/service/commands/run/invocation.h"

/* False if the command should wait for the earlier ones. An input is overwritten only once they
 * have all been committed, because if one failed, the consumed handle would stay valid. */
bool in_place_is_ready(const struct job *job, const struct invocation *invocation,
                       const struct compiled *compiled);
/* Fills in execution->overwrites. An update takes the memory of the array that it updates, and any
 * other output that of an input which the plan has finished reading. */
void in_place_choose_inputs(struct job *job, const struct invocation *invocation,
                            const struct compiled *compiled,
                            const struct task_execution *execution);
/* An output whose only destination is a client's GPU memory is computed straight into that. */
void in_place_lend_destinations(struct job *job, const struct invocation *invocation,
                                const struct compiled *compiled,
                                const struct task_execution *execution);
