/* Graphs and kernels that the server keeps for its clients. */
#pragma once

#include "server/service/job.h"

struct prepared {
    struct cached cached;
    struct arena arena;
    const struct graph *graph;
    const C32__V1__Graph *message; /* only while it is being checked */
};

struct client_kernel {
    struct object object;
    digest key;
    struct user_kernel kernel;
    struct arena arena;
};

extern const struct object_class prepared_class, client_kernel_class;

/* Sets *prepared, which starts NULL, to the checked graph, held. False if the command must wait. */
bool prepare_graph(struct job *job, const C32__V1__Graph *message, struct prepared **prepared);
