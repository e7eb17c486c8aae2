/* The public functions that build a graph. Each wraps its counterpart in graph.c with
 * GRAPH_GUARD. */
#include "client/lib/base/failure.h"
#include "client/lib/graph/graph.h"

static const c32_value no_value;
static const struct position no_position;

c32_status c32_graph_check(const c32_graph *graph)
{
    return graph ? fail_with(&graph->sticky.error) : fail_no_memory();
}

void c32_graph_use_numpy_rules(c32_graph *graph)
{
    if (graph)
        graph->numpy_rules = true;
}

c32_value c32_input(c32_graph *graph, const char *name)
{
    GRAPH_GUARD(graph, no_value);
    return graph_input(graph, no_position, name);
}

c32_value c32_int(c32_graph *graph, int64_t value)
{
    GRAPH_GUARD(graph, no_value);
    return graph_integer(graph, value);
}

c32_value c32_real(c32_graph *graph, double value)
{
    GRAPH_GUARD(graph, no_value);
    return graph_real(graph, value);
}

c32_value c32_complex(c32_graph *graph, double real, double imag)
{
    GRAPH_GUARD(graph, no_value);
    return graph_complex(graph, real, imag);
}

c32_value c32_bool(c32_graph *graph, bool value)
{
    GRAPH_GUARD(graph, no_value);
    return graph_boolean(graph, value);
}

c32_value c32_string(c32_graph *graph, const char *text)
{
    GRAPH_GUARD(graph, no_value);
    return graph_text(graph, text);
}

c32_value c32_none(c32_graph *graph)
{
    GRAPH_GUARD(graph, no_value);
    return graph_none(graph);
}

c32_value c32_ellipsis(c32_graph *graph)
{
    GRAPH_GUARD(graph, no_value);
    return graph_ellipsis(graph);
}

c32_value c32_keyword(c32_graph *graph, const char *keyword, c32_value value)
{
    GRAPH_GUARD(graph, no_value);
    return graph_keyword(graph, keyword, value);
}

c32_value c32_op(c32_graph *graph, const char *op, const c32_value *arguments, size_t count)
{
    GRAPH_GUARD(graph, no_value);
    return graph_call(graph, no_position, op, arguments, count);
}

c32_value c32_item(c32_graph *graph, c32_value results, size_t index)
{
    GRAPH_GUARD(graph, no_value);
    return graph_item(graph, no_position, results, index);
}

c32_value c32_function_begin(c32_graph *graph, size_t count)
{
    GRAPH_GUARD(graph, no_value);
    return graph_begin_function(graph, no_position, count);
}

c32_value c32_function_end(c32_graph *graph, c32_value parameters, c32_value result)
{
    GRAPH_GUARD(graph, no_value);
    return graph_end_function(graph, no_position, parameters, result);
}

void c32_assign(c32_graph *graph, const char *name, c32_value value)
{
    GRAPH_GUARD(graph, );
    graph_assign(graph, name, value);
}

void c32_output(c32_graph *graph, const char *name, c32_value value)
{
    GRAPH_GUARD(graph, );
    graph_output(graph, name, value);
}

const char *c32_graph_input(const c32_graph *graph, size_t index)
{
    return graph && index < (size_t)graph->inputs.count ? graph->inputs.items[index] : NULL;
}

const char *c32_graph_output(const c32_graph *graph, size_t index)
{
    return graph && index < (size_t)graph->outputs.count ? graph->outputs.items[index]->name : NULL;
}

bool c32_graph_assigns(const c32_graph *graph, const char *name)
{
    const struct symbol *symbol = graph ? graph_symbol(graph, name) : NULL;
    return symbol && symbol->assigned.id;
}
