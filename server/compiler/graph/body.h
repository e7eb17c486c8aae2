/* The nodes of a checked graph. graph_check writes them in the graph's arena, and graph_lower reads
 * them, on any thread. */
#pragma once

#include "server/compiler/graph/op.h"

struct reference {
    int node;
    uint32_t index; /* 0 for the node's whole result, or 1 + the index of an item of it */
};

struct argument {
    const struct term *literal; /* NULL for a reference */
    struct reference reference;
};

struct node {
    const struct signature *signature;
    /* One for each parameter, and then those that the starred parameter gathers. */
    struct argument *arguments;
    int count;
    /* The `parameters` node of the innermost function that it belongs to (function.h), or
     * TOP_LEVEL. An input is always there, and a `function` node is outside its own body. */
    int scope;
    LIST(uint32_t) variables; /* the indices of the references to it that are (variables.h) */
};

enum { TOP_LEVEL = -1 };

static inline bool node_is(const struct node *node, const char *op)
{
    return strcmp(node->signature->op.name, op) == 0;
}

struct graph_body {
    int node_count;
    struct node *nodes; /* an input node's argument is its index in graph.inputs */
    struct reference *outputs, *labels;
};

/* ---- Shared by lowering (lower.c) and inference (infer.c) ---- */

/* Takes a term for each of graph.outputs, inside the arena's guard. */
typedef void *term_reader(struct lowering *g, const struct term *outputs);
/* Lowers the nodes, stores no output, and returns what `read` does. NULL on failure. */
void *lower_to_terms(struct lowering g, term_reader *read, struct error *error);
struct description describe_term(struct lowering *g, struct term x);
