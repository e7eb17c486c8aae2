#include "client/lib/graph/graph.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "proto/frame.h"

enum { GRAPH_MEMORY = 256 << 20 }; /* far more than any graph that fits in a frame needs */

static C32__V1__Nothing nothing = C32__V1__NOTHING__INIT;

c32_graph *c32_graph_new(void)
{
    c32_graph *graph = calloc(1, sizeof *graph);
    if (graph) {
        sticky_init(&graph->sticky, GRAPH_MEMORY);
        graph->references = 1;
    }
    return graph;
}

static void leave_to_arena(void *symbol)
{
    (void)symbol;
}

void c32_graph_free(c32_graph *graph)
{
    if (!graph || --graph->references)
        return;
    tdestroy(graph->symbols, leave_to_arena);
    arena_free(&graph->sticky.arena);
    free(graph);
}

static char *copy_text(c32_graph *graph, const char *text)
{
    if (!text)
        arena_fail(&graph->sticky.arena, STATUS_INVALID, "a name or string of the graph is NULL");
    return arena_copy(&graph->sticky.arena, text, strlen(text) + 1);
}

/* ---- Values ---- */

static c32_value add_value(c32_graph *graph, argument value)
{
    struct arena *arena = &graph->sticky.arena;
    list_push(arena, &graph->values, arena_copy(arena, &value, sizeof value));
    return (c32_value){(uint32_t)graph->values.count};
}

#define ADD_VALUE(graph, kind, ...)                                                                \
    add_value(graph,                                                                               \
              (argument){PROTOBUF_C_MESSAGE_INIT(&c32__v1__argument__descriptor), .keyword = "",   \
                         .value_case = C32__V1__ARGUMENT__VALUE_##kind, __VA_ARGS__})

const argument *graph_argument(c32_graph *graph, c32_value value)
{
    if (value.id == 0 || value.id > (uint32_t)graph->values.count)
        arena_fail(&graph->sticky.arena, STATUS_INVALID, "value %u is not of this graph", value.id);
    return graph->values.items[value.id - 1];
}

c32_value graph_integer(c32_graph *graph, int64_t value)
{
    return ADD_VALUE(graph, INTEGER, .integer = value);
}

c32_value graph_real(c32_graph *graph, double value)
{
    return ADD_VALUE(graph, REAL, .real = value);
}

C32__V1__Complex *complex_message(struct arena *arena, double real, double imag)
{
    C32__V1__Complex *value = arena_new(arena, C32__V1__Complex, 1);
    c32__v1__complex__init(value);
    value->real = real;
    value->imag = imag;
    /* protobuf-c omits a field that equals 0, which would turn -0.0 into +0.0 and move a value
     * across a branch cut. So -0.0 is added as an "unknown field", which is always written. */
    double *parts[] = {&value->real, &value->imag};
    ProtobufCMessage *base = &value->base;
    for (int i = 0; i < 2; i++) {
        if (*parts[i] != 0 || !signbit(*parts[i]))
            continue;
        base->unknown_fields = arena_grow(arena, base->unknown_fields, (int)base->n_unknown_fields,
                                          sizeof *base->unknown_fields);
        base->unknown_fields[base->n_unknown_fields++] = (ProtobufCMessageUnknownField){
            base->descriptor->fields[i].id, PROTOBUF_C_WIRE_TYPE_64BIT, sizeof(double),
            (uint8_t *)parts[i]};
    }
    return value;
}

c32_value graph_complex(c32_graph *graph, double real, double imag)
{
    return ADD_VALUE(graph, COMPLEX, .complex = complex_message(&graph->sticky.arena, real, imag));
}

c32_value graph_boolean(c32_graph *graph, bool value)
{
    return ADD_VALUE(graph, BOOLEAN, .boolean = value);
}

c32_value graph_text(c32_graph *graph, const char *text)
{
    return ADD_VALUE(graph, TEXT, .text = copy_text(graph, text));
}

c32_value graph_none(c32_graph *graph)
{
    return ADD_VALUE(graph, NONE, .none = &nothing);
}

c32_value graph_ellipsis(c32_graph *graph)
{
    return ADD_VALUE(graph, ELLIPSIS, .ellipsis = &nothing);
}

c32_value graph_keyword(c32_graph *graph, const char *keyword, c32_value value)
{
    argument named = *graph_argument(graph, value);
    named.keyword = copy_text(graph, keyword);
    return add_value(graph, named);
}

static c32_value add_reference(c32_graph *graph, uint32_t node, uint32_t index)
{
    C32__V1__Reference value = C32__V1__REFERENCE__INIT;
    value.node = node;
    value.index = index;
    return ADD_VALUE(graph, NODE, .node = arena_copy(&graph->sticky.arena, &value, sizeof value));
}

/* ---- Nodes ---- */

c32_value graph_call(c32_graph *graph, struct position position, const char *op,
                     const c32_value *arguments, size_t count)
{
    struct arena *arena = &graph->sticky.arena;
    if (graph->nodes.count == GRAPH_MAX_NODES)
        arena_fail(arena, STATUS_LIMIT,
                   "a graph may have at most %d nodes: run the program in parts, or write a loop",
                   GRAPH_MAX_NODES);
    C32__V1__Node *node = arena_new(arena, C32__V1__Node, 1);
    c32__v1__node__init(node);
    node->op = copy_text(graph, op);
    node->n_arguments = count;
    node->arguments = arena_new(arena, argument *, count);
    for (size_t i = 0; i < count; i++)
        node->arguments[i] = (argument *)graph_argument(graph, arguments[i]);
    list_push(
        arena, &graph->sources,
        (struct node_source){position, arena_copy(arena, arguments, count * sizeof *arguments)});
    list_push(arena, &graph->nodes, node);
    return add_reference(graph, (uint32_t)graph->nodes.count - 1, 0);
}

static bool is_whole_result(const argument *value)
{
    return value->value_case == C32__V1__ARGUMENT__VALUE_NODE && value->node->index == 0;
}

const c32_value *graph_items(c32_graph *graph, c32_value value, const char *op, size_t *count)
{
    const argument *whole = graph_argument(graph, value);
    if (!is_whole_result(whole))
        return NULL;
    const C32__V1__Node *node = graph->nodes.items[whole->node->node];
    if (strcmp(node->op, op) != 0)
        return NULL;
    *count = node->n_arguments;
    return graph->sources.items[whole->node->node].arguments;
}

c32_value graph_item(c32_graph *graph, struct position position, c32_value results, size_t index)
{
    const argument *whole = graph_argument(graph, results);
    if (is_whole_result(whole) && index < UINT32_MAX)
        return add_reference(graph, whole->node->node, (uint32_t)index + 1);
    c32_value subscript = graph_integer(graph, index < INT64_MAX ? (int64_t)index : INT64_MAX);
    return graph_call(graph, position, "getitem", (c32_value[]){results, subscript}, 2);
}

c32_value graph_begin_function(c32_graph *graph, struct position position, size_t count)
{
    c32_value number = graph_integer(graph, count < INT64_MAX ? (int64_t)count : INT64_MAX);
    return graph_call(graph, position, "parameters", &number, 1);
}

c32_value graph_end_function(c32_graph *graph, struct position position, c32_value parameters,
                             c32_value result)
{
    return graph_call(graph, position, "function", (c32_value[]){parameters, result}, 2);
}

/* ---- Names ---- */

static int compare_symbols(const void *a, const void *b)
{
    return strcmp(((const struct symbol *)a)->name, ((const struct symbol *)b)->name);
}

const struct symbol *graph_symbol(const c32_graph *graph, const char *name)
{
    struct symbol **found = tfind(&(struct symbol){.name = name}, &graph->symbols, compare_symbols);
    return found ? *found : NULL;
}

static struct symbol *intern(c32_graph *graph, const char *name)
{
    struct symbol *fresh = arena_new(&graph->sticky.arena, struct symbol, 1);
    fresh->name = copy_text(graph, name);
    struct symbol **found = tsearch(fresh, &graph->symbols, compare_symbols);
    if (!found)
        arena_fail(&graph->sticky.arena, STATUS_NO_MEMORY, "out of host memory");
    return *found;
}

c32_value graph_input(c32_graph *graph, struct position position, const char *name)
{
    struct symbol *symbol = intern(graph, name);
    if (!symbol->input.id) {
        symbol->input =
            graph_call(graph, position, "input", (c32_value[]){graph_text(graph, name)}, 1);
        list_push(&graph->sticky.arena, &graph->inputs, symbol->name);
    }
    return symbol->input;
}

void graph_assign(c32_graph *graph, const char *name, c32_value value)
{
    graph_argument(graph, value);
    struct symbol *symbol = intern(graph, name);
    if (!symbol->assigned.id)
        list_push(&graph->sticky.arena, &graph->variables, symbol);
    symbol->assigned = value;
}

void graph_output(c32_graph *graph, const char *name, c32_value value)
{
    if (graph_argument(graph, value)->value_case != C32__V1__ARGUMENT__VALUE_NODE)
        value = graph_call(graph, (struct position){0}, "constant", &value, 1);
    C32__V1__NamedValue *output = arena_new(&graph->sticky.arena, C32__V1__NamedValue, 1);
    c32__v1__named_value__init(output);
    output->name = copy_text(graph, name);
    output->value = graph_argument(graph, value)->node;
    if (graph->default_outputs)
        graph->outputs = (named_values){0};
    graph->default_outputs = false;
    list_push(&graph->sticky.arena, &graph->outputs, output);
}
