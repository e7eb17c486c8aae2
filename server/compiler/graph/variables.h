/* A graph's *variables* are the values that grad and vjp differentiate by. They are found when the
 * graph is checked, so that lowering can mark each one (gradient/reverse.h) before any op uses it.
 *
 * Everything lives in the caller's arena, and runs inside its guard. */
#pragma once

#include "server/compiler/graph/body.h"

/* Fills in each node's `variables`. */
void find_variables(struct arena *arena, struct graph_body *body);

/* x is what the reference gives. If that is a variable, returns it with its arrays marked. */
struct term mark_if_variable(struct lowering *g, struct reference reference, struct term x);

/* x with function(leaf) in place of each term that it nests in tuples and lists, None aside. */
typedef struct term leaf_function(struct lowering *g, struct term leaf, void *context);
struct term map_leaves(struct lowering *g, struct term x, leaf_function *function, void *context);
/* Counts one more item of such a tree, and refuses one that has too many. */
void count_tree_item(struct lowering *g, int *count);
