/* Launches a recipe of many short kernels as one CUDA graph, which takes the host about as long as
 * one kernel's launch. Each executable owns a cache of graphs, used on the worker's thread alone.
 */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"
#include "server/backend/cuda/runtime/driver.h"

/* A loop's arrays ping-pong between a few allocations. With a graph for each set of addresses, few
 * steps have to update a node's parameters. */
enum { CACHED_GRAPHS = 4 };

/* Start it zeroed. */
struct cuda_graph_cache {
    uint64_t runs;
    struct cuda_graph {
        CUgraph graph;
        CUgraphExec instance;
        CUgraphNode *nodes; /* one for each action */
        char *parameters;   /* the bytes of every launch's, as the nodes now have them */
        uint64_t last_run;  /* `runs` when it was last launched */
    } graphs[CACHED_GRAPHS];
};

/* Counts a run, and tells whether to launch it as a graph. */
bool cuda_graph_is_worthwhile(struct cuda_graph_cache *cache, const struct recipe *recipe);

/* `launches` describes each action, with its pointers filled in. */
bool cuda_graph_launch(struct cuda_graph_cache *cache, const struct recipe *recipe,
                       const CUDA_KERNEL_NODE_PARAMS *launches, CUstream stream,
                       struct error *error);

void cuda_graph_cache_close(struct cuda_graph_cache *cache);
