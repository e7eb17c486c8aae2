/* What passes between the stages of a run whose shapes depend on data (compiler/graph/cut.h): the
 * answers, and the arrays that are kept. It lives in the job's arena, and the command holds the
 * arrays. Call these on the loop's thread, inside that arena's guard. */
#pragma once

#include "server/service/job.h"

/* Zero it to start. */
struct stages {
    answer_list answers;
    digest answers_key;
    LIST(struct device_array *) kept; /* NULL for one that was dropped */
    union number next;                /* where the running stage's answer arrives */
};

/* The plan cache's key for the next stage, from that of the graph and its bindings. */
digest stages_key(const struct stages *stages, digest key);
/* A task that downloads the answer of a stage's run. */
struct task *stages_fetch_answer(struct job *job, struct stages *stages, const struct task *run);
/* Once both are done: takes the answer and the kept arrays, and frees those that were dropped. */
void stages_advance(struct job *job, struct stages *stages, const struct cut *cut,
                    const struct task *run);
/* Frees the kept arrays' memory, and goes back to the first stage. No task may be running. */
void stages_restart(struct stages *stages);
