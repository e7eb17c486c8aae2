/* An invocation: the graph of a run or explain command, and the value that is bound to each of
 * its inputs. It lives in the command's data, and the command holds the graph and the arrays.
 * The loop's thread fills it in, and planning then reads it on the thread pool. */
#pragma once

#include "server/service/commands/prepare.h"

/* Set `wire` and `explaining`, and zero the rest. */
struct invocation {
    const C32__V1__Run *wire;
    bool explaining; /* a type may stand for an array, and nothing is consumed */

    struct prepared *prepared;
    const struct graph *graph; /* the prepared one, with a stream's state as further inputs */
    /* For each input of the graph. */
    struct binding *bindings;
    struct refcounted **objects;
    struct repeat *repeat; /* NULL unless the run has a Loop */

    /* invocation_bind's progress, for when it must wait. */
    struct operand *operands;
    size_t operand_count;
    int bound_count;
};

/* Finds the graph and binds its inputs. False if the command must wait and then call this again. */
bool invocation_bind(struct job *job, struct invocation *invocation);

/* The array that is bound to an input, or NULL. */
struct device_array *invocation_array(const struct invocation *invocation, int input);
/* Whether the run frees the handle by which the input is bound. In `explain`, whether it would. */
bool invocation_consumes(const struct invocation *invocation, int input);
/* The key for a device's plan cache: a digest of the graph, of what is bound to it, and of whether
 * the plan is for its scaled form (server/compiler/arrays/range.h). Of a scalar it has only the
 * type. */
digest invocation_key(struct job *job, const struct invocation *invocation, bool scaled);
struct worker *invocation_choose_worker(struct job *job, const struct invocation *invocation);
/* Checks a loop's condition, which takes the lowered graph. */
void invocation_check(struct job *job, const struct invocation *invocation,
                      const struct lowered *lowered);
