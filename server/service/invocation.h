/* An invocation: the graph of a Run, and what each of its inputs stands for. */
#pragma once

#include "server/service/prepare.h"

/* Start it zeroed, with `wire` and `explaining`. */
struct invocation {
    const C32__V1__Run *wire;
    bool explaining; /* a type may stand for an array, and nothing is consumed */

    struct prepared *prepared;
    const struct graph *graph;
    /* For each input of the graph. */
    struct binding *bindings;
    struct object **objects;
    int iteration_input; /* the one that a loop counts in, or NONE */
    int until;           /* an output, or NONE */

    /* How far it has got. */
    struct operand *given;
    size_t given_count;
    int bound_count;
};

/* False if the command must wait, and then call this again. */
bool invocation_bind(struct job *job, struct invocation *invocation);

/* The array that is bound to an input, or NULL. */
struct array *invocation_array(const struct invocation *invocation, int input);
/* Tells apart all that a plan depends on, but for the device. `scaled` is its form. */
digest invocation_key(struct job *job, const struct invocation *invocation, bool scaled);
struct worker *invocation_place(struct job *job, const struct invocation *invocation);
/* What can only be checked once the graph has been lowered. */
void invocation_check(struct job *job, const struct invocation *invocation,
                      const struct lowered *lowered);
