/* Checked graphs and clients' CUDA kernels, as the prepare and compile commands make them. Both
 * are reference counted, and held by handles and commands; graphs also by the service's cache.
 * They are checked on the thread pool, and never change after that. */
#pragma once

#include "server/service/job.h"

struct prepared {
    struct cached cached;
    struct arena arena;
    const struct graph *graph;
    const C32__V1__Graph *message; /* only while it is being checked */
};

struct client_kernel {
    struct refcounted base;
    digest key;
    struct user_kernel kernel;
    struct arena arena;
};

extern const struct refcount_class prepared_class, client_kernel_class;

/* Sets *prepared, which must start as NULL, to the checked graph, which the command holds. False if
 * the command must wait and then call this again. */
bool prepare_graph(struct job *job, const C32__V1__Graph *message, struct prepared **prepared);
