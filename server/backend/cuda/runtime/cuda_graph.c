#include "server/backend/cuda/runtime/cuda_graph.h"

#include <stdlib.h>
#include <string.h>

enum {
    MIN_LAUNCHES = 3,
    /* A kernel that moves more than this lasts longer than the next takes to launch. */
    SHORT_KERNEL_BYTES = 32 << 20,
    /* Building a graph costs about as much as this many plain runs. */
    MIN_RUNS = 16,
};

bool cuda_graph_is_worthwhile(struct cuda_graph_cache *cache, const struct recipe *recipe)
{
    int count = recipe->actions.count;
    if (++cache->runs < MIN_RUNS || count < MIN_LAUNCHES ||
        recipe->plan->bytes_moved / count > SHORT_KERNEL_BYTES)
        return false;
    for (int i = 0; i < count; i++)
        if (recipe->actions.items[i].kind != ACTION_LAUNCH)
            return false;
    return true;
}

static void discard(struct cuda_graph *graph)
{
    if (graph->instance)
        cuGraphExecDestroy(graph->instance);
    if (graph->graph)
        cuGraphDestroy(graph->graph);
    free(graph->nodes);
    free(graph->parameters);
    *graph = (struct cuda_graph){0};
}

void cuda_graph_cache_close(struct cuda_graph_cache *cache)
{
    for (int i = 0; i < CACHED_GRAPHS; i++)
        discard(&cache->graphs[i]);
}

static CUresult build(struct cuda_graph *graph, const struct recipe *recipe,
                      const CUDA_KERNEL_NODE_PARAMS *launches)
{
    size_t bytes = 1;
    for (int i = 0; i < recipe->actions.count; i++)
        bytes += recipe->actions.items[i].launch->parameters.count;
    graph->parameters = calloc(bytes, 1);
    graph->nodes = calloc((unsigned)recipe->actions.count, sizeof *graph->nodes);
    CUresult result = graph->parameters && graph->nodes ? cuGraphCreate(&graph->graph, 0)
                                                        : CUDA_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < recipe->actions.count && result == CUDA_SUCCESS; i++)
        result = cuGraphAddKernelNode(&graph->nodes[i], graph->graph,
                                      i ? &graph->nodes[i - 1] : NULL, i > 0, &launches[i]);
    return result == CUDA_SUCCESS ? cuGraphInstantiate(&graph->instance, graph->graph, 0) : result;
}

static int count_changes(const struct cuda_graph *graph, const struct recipe *recipe)
{
    const char *held = graph->parameters;
    int changes = 0;
    for (int i = 0; i < recipe->actions.count; i++) {
        const struct launch *launch = recipe->actions.items[i].launch;
        changes += memcmp(held, launch->parameters.items, launch->parameters.count) != 0;
        held += launch->parameters.count;
    }
    return changes;
}

/* A graph that has these parameters already, or else the least recently used. */
static struct cuda_graph *choose(struct cuda_graph_cache *cache, const struct recipe *recipe)
{
    struct cuda_graph *oldest = cache->graphs;
    for (struct cuda_graph *graph = oldest; graph < cache->graphs + CACHED_GRAPHS; graph++) {
        if (graph->instance && count_changes(graph, recipe) == 0)
            return graph;
        if (graph->last_run < oldest->last_run)
            oldest = graph;
    }
    return oldest;
}

bool cuda_graph_launch(struct cuda_graph_cache *cache, const struct recipe *recipe,
                       const CUDA_KERNEL_NODE_PARAMS *launches, CUstream stream,
                       struct error *error)
{
    struct cuda_graph *graph = choose(cache, recipe);
    CUresult result = graph->instance ? CUDA_SUCCESS : build(graph, recipe, launches);
    char *held = graph->parameters;
    for (int i = 0; i < recipe->actions.count && result == CUDA_SUCCESS; i++) {
        const struct launch *launch = recipe->actions.items[i].launch;
        if (memcmp(held, launch->parameters.items, launch->parameters.count) != 0) {
            memcpy(held, launch->parameters.items, launch->parameters.count);
            result = cuGraphExecKernelNodeSetParams(graph->instance, graph->nodes[i], &launches[i]);
        }
        held += launch->parameters.count;
    }
    graph->last_run = cache->runs;
    if (result == CUDA_SUCCESS)
        result = cuGraphLaunch(graph->instance, stream);
    if (result != CUDA_SUCCESS)
        discard(graph);
    return driver_check(result, "launch a graph of kernels", error);
}
