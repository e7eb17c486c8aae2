/* Parses a program's statements, which are assignments and expressions, and picks its outputs. */
#include <string.h>

#include "client/lib/parser/expression.h"

/* The left side of one `=`. */
struct assignee {
    struct position position;
    LIST(const char *) names;
    bool unpacks;
};

struct statement {
    c32_value value;
    struct assignee target; /* the leftmost one; it has no names if nothing is assigned */
};

/* If `a =`, `a, b =` or `(a, b) =` comes next, consumes it and returns true. */
static bool parse_target(struct parser *parser, struct assignee *target)
{
    struct parser ahead = *parser;
    struct lexer *lexer = &ahead.lexer;
    *target = (struct assignee){.position = lexer_position(lexer)};
    const char *closing = lexer_accept(lexer, "(") ? ")" : lexer_accept(lexer, "[") ? "]" : NULL;
    target->unpacks = closing && *closing == ']';
    while (lexer->token.kind == TOKEN_NAME) {
        list_push(lexer->arena, &target->names, parse_name(&ahead));
        if (!lexer_accept(lexer, ","))
            break;
        target->unpacks = true;
    }
    if (!target->names.count || (closing && !lexer_accept(lexer, closing)) ||
        !lexer_accept(lexer, "="))
        return false;
    *parser = ahead;
    return true;
}

static void assign(struct parser *parser, const struct assignee *target, c32_value value)
{
    size_t count = 0;
    const c32_value *items = target->unpacks
                                 ? graph_items(parser->graph, value, "tuple", &count)
                                       ?: graph_items(parser->graph, value, "list", &count)
                                 : NULL;
    if (items && count != (size_t)target->names.count)
        lexer_fail(&parser->lexer, target->position.at, "%d names cannot take %zu values",
                   target->names.count, count);
    if (target->unpacks && !items)
        list_push(parser->lexer.arena, &parser->unpackings,
                  (struct unpacking){target->position, value, target->names.count});
    for (int i = 0; i < target->names.count; i++)
        graph_assign(parser->graph, target->names.items[i],
                     items             ? items[i]
                     : target->unpacks ? graph_item(parser->graph, target->position, value, i)
                                       : value);
}

static bool parse_augmented(struct parser *parser, struct statement *statement)
{
    struct lexer *lexer = &parser->lexer, ahead = *lexer;
    lexer_advance(&ahead);
    const char *op = lexer->token.kind == TOKEN_NAME ? augmented_op(&ahead) : NULL;
    if (!op)
        return false;
    struct assignee *target = &statement->target;
    target->position = lexer_position(lexer);
    list_push(lexer->arena, &target->names, parse_name(parser));
    lexer_advance(lexer);
    c32_value operands[2];
    operands[0] = resolve_name(parser, target->position, target->names.items[0]);
    operands[1] = parse_expressions(parser);
    statement->value = graph_call(parser->graph, lexer_position(&ahead), op, operands, 2);
    assign(parser, target, statement->value);
    return true;
}

static struct statement parse_statement(struct parser *parser)
{
    struct statement statement = {0};
    if (parse_augmented(parser, &statement))
        return statement;
    LIST(struct assignee) targets = {0};
    for (struct assignee target; parse_target(parser, &target);)
        list_push(parser->lexer.arena, &targets, target);
    statement.value = parse_expressions(parser);
    for (int i = 0; i < targets.count; i++)
        assign(parser, &targets.items[i], statement.value);
    if (targets.count)
        statement.target = targets.items[0];
    return statement;
}

/* Returns the last statement. */
static struct statement parse_program(c32_graph *graph, const char *program)
{
    struct arena *arena = &graph->sticky.arena;
    if (!program)
        arena_fail(arena, STATUS_INVALID, "the program is NULL");
    const char *text = arena_copy(arena, program, strlen(program) + 1);
    struct parser parser = {.graph = graph, .lexer = lexer_start(arena, text)};
    struct lexer *lexer = &parser.lexer;
    struct statement last = {0};
    while (lexer->token.kind != TOKEN_END) {
        if (lexer->token.kind != TOKEN_BREAK)
            last = parse_statement(&parser);
        if (lexer_is(lexer, "=") || augmented_op(lexer))
            lexer_fail(lexer, lexer->token.start,
                       "only a name can be assigned: arrays never change, so use where()");
        if (lexer->token.kind != TOKEN_BREAK && lexer->token.kind != TOKEN_END)
            lexer_expected(lexer, "an operator or the end of the statement");
        lexer_advance(lexer);
    }
    if (!last.value.id)
        arena_fail(arena, STATUS_INVALID, "the program is empty");
    /* These checks are added last so that they do not renumber the other nodes, since a node's
     * number seeds its random values. */
    for (int i = 0; i < parser.unpackings.count; i++) {
        const struct unpacking *each = &parser.unpackings.items[i];
        graph_call(graph, each->position, "unpack",
                   (c32_value[]){each->value, graph_integer(graph, each->names)}, 2);
    }
    return last;
}

static void output_statement(c32_graph *graph, const struct statement *last)
{
    for (int i = 0; i < last->target.names.count; i++) {
        const char *name = last->target.names.items[i];
        graph_output(graph, name, graph_symbol(graph, name)->assigned);
    }
    if (last->target.names.count)
        return;

    /* An output is named after a variable that holds its value, if there is one. */
    const char **names = arena_new(&graph->sticky.arena, const char *, graph->values.count + 1);
    for (int i = graph->variables.count; i--;)
        names[graph->variables.items[i]->assigned.id] = graph->variables.items[i]->name;
    size_t count = 1;
    const c32_value *items = graph_items(graph, last->value, "tuple", &count);
    for (size_t i = 0; i < count; i++) {
        c32_value value = items ? items[i] : last->value;
        const char *name = names[value.id];
        if (!name)
            name = items ? arena_format(&graph->sticky.arena, "result%zu", i) : "result";
        graph_output(graph, name, value);
    }
}

c32_value c32_parse(c32_graph *graph, const char *program)
{
    GRAPH_GUARD(graph, (c32_value){0});
    return parse_program(graph, program).value;
}

c32_graph *c32_graph_parse(const char *program)
{
    c32_graph *volatile graph = c32_graph_new();
    GRAPH_GUARD(graph, graph);
    struct statement last = parse_program(graph, program);
    output_statement(graph, &last);
    graph->default_outputs = true;
    return graph;
}
