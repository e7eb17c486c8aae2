/* A checked graph, as graph_check leaves it for graph_lower. */
#pragma once

#include "server/compiler/graph/op.h"

struct reference {
    int node;
    uint32_t index; /* as in the message */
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
};

struct graph_body {
    int node_count;
    struct node *nodes; /* an input node's argument is its index in graph.inputs */
    struct reference *outputs, *labels;
};
