/* Runs a recipe of many short kernels as one CUDA graph, which is launched in about the time of a
 * single kernel. For the worker thread alone. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"
#include "server/backend/cuda/runtime/driver.h"

/* A loop hands its arrays back and forth between a few blocks of memory. With a graph for each
 * arrangement, few steps have any pointer to change. */
enum { CACHED_GRAPHS = 4 };

/* Start it zeroed. */
struct cuda_graph_cache {
    uint64_t runs;
    struct cuda_graph {
        CUgraph graph;
        CUgraphExec instance;
        CUgraphNode *nodes; /* one for each action */
        char *parameters;   /* those of every launch, as the nodes have them */
        uint64_t last_run;
    } graphs[CACHED_GRAPHS];
};

/* Counts a run, and tells whether it should be replayed. */
bool cuda_graph_is_worthwhile(struct cuda_graph_cache *cache, const struct recipe *recipe);

/* `launches` describes each action, with its pointers filled in. */
bool cuda_graph_launch(struct cuda_graph_cache *cache, const struct recipe *recipe,
                       const CUDA_KERNEL_NODE_PARAMS *launches, CUstream stream,
                       struct error *error);

void cuda_graph_cache_close(struct cuda_graph_cache *cache);
