/* Delivers a run's outputs to their destinations, and builds the Outcome that describes them. It
 * lives in the job's arena. Call these on the loop's thread, inside that arena's guard. */
#pragma once

#include "server/service/job.h"

typedef LIST(struct task *) task_list;

/* Describes the outputs of a run's last task, and gives each the handle, name or download that the
 * client asked for. Appends the downloads to `tasks`. */
C32__V1__Outcome *outcome_start(struct job *job, const C32__V1__Run *wire,
                                const struct lowered *lowered, const struct task *last,
                                task_list *tasks);

/* Adds a finished task's warnings and overflow counts. `counts_outputs` is false for the task that
 * computes a loop's invariants, whose outputs are not the run's. */
void outcome_add_report(struct job *job, C32__V1__Outcome *outcome, const struct task *task,
                        bool counts_outputs);
/* Adds a warning for each output that overflowed or underflowed. */
void outcome_finish(struct job *job, C32__V1__Outcome *outcome);
