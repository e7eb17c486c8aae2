/* Any text is either refused with a message, or gives a graph that refers only backwards. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/graph/graph.h"

static void check_graph(const c32_graph *graph)
{
    struct snapshot snapshot = snapshot_take(graph);
    const C32__V1__Graph *message = &snapshot.message;
    for (size_t i = 0; i < message->n_nodes; i++)
        for (size_t j = 0; j < message->nodes[i]->n_arguments; j++) {
            const argument *value = message->nodes[i]->arguments[j];
            assert(value->value_case != C32__V1__ARGUMENT__VALUE_NODE || value->node->node < i);
        }
    for (size_t i = 0; i < message->n_outputs; i++)
        assert(message->outputs[i]->value->node < message->n_nodes);

    uint8_t *packed = malloc(protobuf_c_message_get_packed_size(&message->base) + 1);
    protobuf_c_message_pack(&message->base, packed);
    free(packed);
    struct error error;
    error_format(&error, STATUS_INVALID, "node %zu (op): wrong", message->n_nodes / 2);
    snapshot_add_position(&snapshot, &error);
    snapshot_release(&snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup(size ? (const char *)data : "", size);
    c32_graph *graph = c32_graph_parse(text);
    free(text);
    if (c32_graph_check(graph) == C32_OK)
        check_graph(graph);
    else
        assert(*c32_error());
    c32_graph_free(graph);
    return 0;
}
