/* Snapshots of a graph, which jobs and prepared graphs hold: see graph.h. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/graph/graph.h"

struct snapshot snapshot_take(const c32_graph *graph)
{
    /* A growing list leaves its old items in the arena, so these pointers stay valid. */
    struct snapshot snapshot = {(c32_graph *)graph, C32__V1__GRAPH__INIT, graph->sources.items,
                                graph->inputs.items, graph->inputs.count};
    snapshot.message.numpy_rules = graph->numpy_rules;
    snapshot.message.nodes = graph->nodes.items;
    snapshot.message.n_nodes = (size_t)graph->nodes.count;
    snapshot.message.outputs = graph->outputs.items;
    snapshot.message.n_outputs = (size_t)graph->outputs.count;
    return snapshot_copy(&snapshot);
}

struct snapshot snapshot_copy(const struct snapshot *snapshot)
{
    snapshot->graph->references++;
    return *snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
    c32_graph_free(snapshot->graph);
    snapshot->graph = NULL;
}

void snapshot_add_labels(struct snapshot *snapshot, struct arena *arena)
{
    const c32_graph *graph = snapshot->graph;
    named_values labels = {0};
    for (int i = 0; i < graph->variables.count; i++) {
        const struct symbol *variable = graph->variables.items[i];
        const argument *value = graph->values.items[variable->assigned.id - 1];
        if (value->value_case != C32__V1__ARGUMENT__VALUE_NODE ||
            value->node->node >= snapshot->message.n_nodes)
            continue;
        C32__V1__NamedValue label = C32__V1__NAMED_VALUE__INIT;
        label.name = (char *)variable->name;
        label.value = value->node;
        list_push(arena, &labels, arena_copy(arena, &label, sizeof label));
    }
    snapshot->message.labels = labels.items;
    snapshot->message.n_labels = (size_t)labels.count;
}

void snapshot_add_position(const struct snapshot *snapshot, struct error *error)
{
    static const char prefix[] = "node ";
    if (strncmp(error->text, prefix, sizeof prefix - 1) != 0)
        return;
    char *end;
    unsigned long node = strtoul(error->text + sizeof prefix - 1, &end, 10);
    if ((*end == ':' || *end == ' ') && node < snapshot->message.n_nodes)
        position_append(snapshot->sources[node].position, error);
}
