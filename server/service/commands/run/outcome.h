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

/* What a run's tasks have reported, added up. Zero it to start. */
struct report_totals {
    LIST(struct check_total {
        const char *text;
        int64_t count;
    })
    checks;
    LIST(struct output_total {
        uint64_t overflows;
        bool underflow;
    })
    outputs;
};

/* Adds a finished task's report. `counts_outputs` is false for a task whose outputs are not the
 * run's, such as a loop's invariants. Memory is taken only if one of the lists grows. */
void report_totals_add(struct job *job, struct report_totals *totals, const struct task *task,
                       bool counts_outputs);
/* Adds a warning for each check that failed, and each output that overflowed or underflowed. */
void outcome_finish(struct job *job, C32__V1__Outcome *outcome, const struct report_totals *totals);
