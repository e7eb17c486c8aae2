/* Graphs from a terse text, which can also spell what no parser would emit.
 *
 * Nodes are split by ';'. Each is an op and its arguments, split by spaces: %3 or %3.1 for a
 * reference, a number, a number and j, None, or else a string. Any may follow "keyword=".
 * The last node is the output. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>
#include <string.h>

#include "server/compiler/graph/graph.h"

static struct arena arena = {.limit = 256 << 20};
static struct error failure;

#define NEW(type, ...)                                                                             \
    ((type *)memcpy(arena_try(&arena, sizeof(type)), &(type)__VA_ARGS__, sizeof(type)))
#define ARRAY(dtype_name, ...)                                                                     \
    {                                                                                              \
        .type = {                                                                                  \
            DTYPE_##dtype_name,                                                                    \
            false,                                                                                 \
            {sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}}                    \
        }                                                                                          \
    }
#define BINDINGS(...) ((struct binding[]){__VA_ARGS__})
#define TEST(name) cmocka_unit_test_teardown(name, free_arena)

static int free_arena(void **state)
{
    (void)state;
    arena_free(&arena);
    return 0;
}

static inline char *copy_text(const char *text)
{
    return memcpy(arena_try(&arena, strlen(text) + 1), text, strlen(text) + 1);
}

static inline C32__V1__Reference *reference_to(uint32_t node, uint32_t index)
{
    C32__V1__Reference *reference = NEW(C32__V1__Reference, C32__V1__REFERENCE__INIT);
    reference->node = node;
    reference->index = index;
    return reference;
}

static inline C32__V1__Argument *parse_argument(char *word)
{
    C32__V1__Argument *argument = NEW(C32__V1__Argument, C32__V1__ARGUMENT__INIT);
    if (strchr(word, '='))
        argument->keyword = strsep(&word, "=");
    char *end;
    double number = strtod(word, &end);
    if (*word == '%') {
        uint32_t node = strtoul(word + 1, &end, 10);
        argument->value_case = C32__V1__ARGUMENT__VALUE_NODE;
        argument->node = reference_to(node, *end ? strtoul(end + 1, NULL, 10) : 0);
    } else if (end == word) {
        bool none = strcmp(word, "None") == 0;
        argument->value_case = none ? C32__V1__ARGUMENT__VALUE_NONE : C32__V1__ARGUMENT__VALUE_TEXT;
        argument->text = word;
    } else if (*end == 'j') {
        argument->value_case = C32__V1__ARGUMENT__VALUE_COMPLEX;
        argument->complex = NEW(C32__V1__Complex, C32__V1__COMPLEX__INIT);
        argument->complex->imag = number;
    } else if (strchr(word, '.')) {
        argument->value_case = C32__V1__ARGUMENT__VALUE_REAL;
        argument->real = number;
    } else {
        argument->value_case = C32__V1__ARGUMENT__VALUE_INTEGER;
        argument->integer = strtoll(word, NULL, 10);
    }
    return argument;
}

static inline C32__V1__Graph *parse_graph(const char *source)
{
    size_t size = strlen(source) + 1;
    char *text = copy_text(source);
    C32__V1__Graph *graph = NEW(C32__V1__Graph, C32__V1__GRAPH__INIT);
    graph->nodes = arena_try(&arena, size * sizeof(void *));
    while (text) {
        char *line = strsep(&text, ";");
        C32__V1__Node *node = graph->nodes[graph->n_nodes++] =
            NEW(C32__V1__Node, C32__V1__NODE__INIT);
        node->arguments = arena_try(&arena, strlen(line) * sizeof(void *));
        line += strspn(line, " ");
        node->op = strsep(&line, " ");
        while (line)
            node->arguments[node->n_arguments++] = parse_argument(strsep(&line, " "));
    }
    C32__V1__NamedValue *output = NEW(C32__V1__NamedValue, C32__V1__NAMED_VALUE__INIT);
    output->name = "y";
    output->value = reference_to(graph->n_nodes - 1, 0);
    graph->outputs = NEW(C32__V1__NamedValue *, {output});
    graph->n_outputs = 1;
    return graph;
}

static const struct target plain_target = {.name = "plain"};

static inline const struct lowered *try_lower(const char *source, const struct binding *bindings)
{
    const struct graph *graph = graph_check(&arena, parse_graph(source), &failure);
    return graph ? graph_lower(&arena, graph, bindings, &plain_target, &failure) : NULL;
}

static inline const struct lowered *lower(const char *source, const struct binding *bindings)
{
    const struct lowered *lowered = try_lower(source, bindings);
    assert_string_equal(lowered ? "" : failure.text, "");
    return lowered;
}

static inline void assert_refused(const char *source, const struct binding *bindings,
                                  const char *message)
{
    assert_null(try_lower(source, bindings));
    assert_string_equal(failure.text, message);
}

static inline int count_primitive(const struct program *program, enum primitive primitive)
{
    int count = 0;
    for (int i = 0; i < program->values.count; i++)
        count += program->values.items[i]->primitive == primitive;
    return count;
}

static inline const struct value *result_of(const struct lowered *lowered)
{
    return lowered->program->outputs.items[0].value;
}
