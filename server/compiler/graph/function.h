/* Functions in a graph. The message stays flat: a function's *body* is the nodes from a
 * `parameters` node to the `function` node that ends it. They may use earlier nodes, but no node
 * after the body may use them, inputs aside. They are lowered anew at each call.
 *
 * This runs on the thread that is lowering, inside its arena's guard. */
#pragma once

#include "server/compiler/graph/op.h"

enum {
    MAX_FUNCTION_DEPTH = 16,                  /* of calls within calls */
    MAX_LOWERED_NODES = 16 * GRAPH_MAX_NODES, /* in all calls together */
};

/* Lowers a function's body with these arguments, and returns its result. It is one step of a loop,
 * whose number is `step` (or NULL before the first), so random values differ from step to step. */
struct term call_in_loop(struct lowering *g, struct term function, const struct term *arguments,
                         int count, struct value *step);
