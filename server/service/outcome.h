/* What becomes of a run's outputs, and what the client is told of them. */
#pragma once

#include "server/service/job.h"

typedef LIST(struct task *) task_list;

/* Describes the outputs of the last task of a run, and arranges for each what the client asked.
 * Adds the tasks that fetch them. */
C32__V1__Outcome *outcome_start(struct job *job, const C32__V1__Run *wire,
                                const struct lowered *lowered, const struct task *last,
                                task_list *tasks);

/* Adds what the finished tasks have reported. `counts_outputs` is false for those of a setup. */
void outcome_add_report(struct job *job, C32__V1__Outcome *outcome, const struct task *task,
                        bool counts_outputs);
/* Puts overflow and underflow into words. */
void outcome_finish(struct job *job, C32__V1__Outcome *outcome);
