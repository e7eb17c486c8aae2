/* Parses a program's statements, which are assignments, expressions and definitions, and picks its
 * outputs. */
#include "client/lib/parser/statement.h"

#include <string.h>

#include "client/lib/parser/function.h"

/* A name, or an item of what it names: `x` or `x[index]`. */
struct lvalue {
    const char *name;
    struct position position;
    bool is_item;
    struct lexer subscript; /* at the bracket. As in Python, the index is read after the value. */
};

/* The left side of one `=`, or a part of that: an lvalue, or parts to unpack a value into. */
struct assignee {
    struct position position;
    struct lvalue lvalue;
    LIST(struct assignee) parts;
};

typedef LIST(struct lvalue) lvalue_list;

enum { MAX_TARGET_DEPTH = 32 };

struct statement {
    c32_value value;
    lvalue_list lvalues; /* of the leftmost target; none if nothing is assigned */
};

/* Consumes a name and any one subscript, without adding to the graph. */
static struct lvalue skip_lvalue(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    int outer = lexer->open_brackets;
    struct lvalue lvalue = {.position = lexer_position(lexer)};
    lvalue.name = parse_name(parser);
    lvalue.is_item = lexer_is(lexer, "[");
    if (!lvalue.is_item)
        return lvalue;
    lvalue.subscript = *lexer;
    while (lexer->open_brackets > outer && lexer->token.kind != TOKEN_END)
        lexer_advance(lexer);
    lexer_advance(lexer);
    return lvalue;
}

static c32_value parse_index_of(struct parser *parser, const struct lvalue *lvalue)
{
    struct lexer resume = parser->lexer;
    parser->lexer = lvalue->subscript;
    c32_value index = parse_subscript(parser);
    parser->lexer = resume;
    return index;
}

/* Assigning to an item gives the name a new value. Other names keep the old one. */
static void assign_lvalue(struct parser *parser, const struct lvalue *lvalue, c32_value value)
{
    if (lvalue->is_item) {
        c32_value whole = resolve_name(parser, lvalue->position, lvalue->name);
        c32_value operands[] = {whole, parse_index_of(parser, lvalue), value};
        value = graph_call(parser->graph, lvalue->position, "setitem", operands, 3);
    }
    assign_variable(parser, lvalue->name, value);
}

static bool skip_parts(struct parser *parser, struct assignee *target, int depth, bool unpacks);

/* Consumes an lvalue, or parts in brackets. False if something else comes. */
static bool skip_part(struct parser *parser, struct assignee *part, int depth)
{
    struct lexer *lexer = &parser->lexer;
    *part = (struct assignee){.position = lexer_position(lexer)};
    if (lexer->token.kind == TOKEN_NAME) {
        part->lvalue = skip_lvalue(parser);
        return true;
    }
    const char *closing = lexer_accept(lexer, "(") ? ")" : lexer_accept(lexer, "[") ? "]" : NULL;
    return closing && depth < MAX_TARGET_DEPTH &&
           skip_parts(parser, part, depth + 1, *closing == ']') && lexer_accept(lexer, closing);
}

/* Consumes parts with commas between them. Without a comma, one part is the target itself. */
static bool skip_parts(struct parser *parser, struct assignee *target, int depth, bool unpacks)
{
    struct lexer *lexer = &parser->lexer;
    for (bool more = true; more; unpacks |= more) {
        if (lexer->token.kind != TOKEN_NAME && !lexer_is(lexer, "(") && !lexer_is(lexer, "["))
            break;
        struct assignee part;
        if (!skip_part(parser, &part, depth))
            return false;
        more = lexer_accept(lexer, ",");
        if (!more && !unpacks) {
            *target = part;
            return true;
        }
        list_push(lexer->arena, &target->parts, part);
    }
    return target->parts.count > 0;
}

/* If `a =`, `a[i], b =` or `(a, b), c =` comes next, consumes it and returns true. */
static bool parse_target(struct parser *parser, struct assignee *target)
{
    struct parser ahead = *parser;
    *target = (struct assignee){.position = lexer_position(&ahead.lexer)};
    if (!skip_parts(&ahead, target, 0, false) || !lexer_accept(&ahead.lexer, "="))
        return false;
    *parser = ahead;
    return true;
}

static void assign(struct parser *parser, const struct assignee *target, c32_value value)
{
    if (!target->parts.count) {
        assign_lvalue(parser, &target->lvalue, value);
        return;
    }
    size_t count = 0;
    const c32_value *items = graph_items(parser->graph, value, "tuple", &count)
                                 ?: graph_items(parser->graph, value, "list", &count);
    if (items && count != (size_t)target->parts.count)
        lexer_fail(&parser->lexer, target->position.at, "%d names cannot take %zu values",
                   target->parts.count, count);
    if (!items)
        list_push(parser->lexer.arena, &parser->unpackings,
                  (struct unpacking){target->position, value, target->parts.count});
    for (int i = 0; i < target->parts.count; i++)
        assign(parser, &target->parts.items[i],
               items ? items[i] : graph_item(parser->graph, target->position, value, i));
}

static void collect_lvalues(struct parser *parser, const struct assignee *target, lvalue_list *all)
{
    if (!target->parts.count)
        list_push(parser->lexer.arena, all, target->lvalue);
    for (int i = 0; i < target->parts.count; i++)
        collect_lvalues(parser, &target->parts.items[i], all);
}

/* `x += v` is `x = x + v`. `x[i] += v` keeps x's dtype, and as in NumPy may not lower v's kind. */
static bool parse_augmented(struct parser *parser, struct statement *statement)
{
    if (parser->lexer.token.kind != TOKEN_NAME)
        return false;
    struct parser ahead = *parser;
    struct lvalue lvalue = skip_lvalue(&ahead);
    const char *op = augmented_op(&ahead.lexer);
    if (!op)
        return false;
    c32_graph *graph = parser->graph;
    struct position position = lexer_position(&ahead.lexer);
    parser->lexer = ahead.lexer;
    lexer_advance(&parser->lexer);

    c32_value whole = resolve_name(parser, lvalue.position, lvalue.name), old = whole, index = {0};
    if (lvalue.is_item) {
        index = parse_index_of(parser, &lvalue);
        old = graph_call(graph, lvalue.position, "getitem", (c32_value[]){whole, index}, 2);
    }
    c32_value value =
        graph_call(graph, position, op, (c32_value[]){old, parse_expressions(parser)}, 2);
    if (lvalue.is_item)
        value = graph_call(graph, lvalue.position, "setitem",
                           (c32_value[]){whole, index, value, graph_text(graph, "same_kind")}, 4);
    assign_variable(parser, lvalue.name, value);
    statement->value = value;
    list_push(parser->lexer.arena, &statement->lvalues, lvalue);
    return true;
}

static struct statement parse_statement(struct parser *parser)
{
    struct statement statement = {0};
    if (lexer_is(&parser->lexer, "def")) {
        const char *name;
        statement.value = parse_def(parser, &name);
        assign_variable(parser, name, statement.value);
        return statement;
    }
    if (parse_augmented(parser, &statement))
        return statement;
    LIST(struct assignee) targets = {0};
    for (struct assignee target; parse_target(parser, &target);)
        list_push(parser->lexer.arena, &targets, target);
    statement.value = parse_expressions(parser);
    for (int i = 0; i < targets.count; i++)
        assign(parser, &targets.items[i], statement.value);
    if (!targets.count)
        return statement;
    collect_lvalues(parser, targets.items, &statement.lvalues);
    if (targets.items->lvalue.is_item)
        statement.value = find_variable(parser, targets.items->lvalue.name);
    return statement;
}

/* Consumes statements up to a `return` or the program's end, and returns the last. */
static struct statement parse_statements(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct statement last = {0};
    while (lexer->token.kind != TOKEN_END && !lexer_is(lexer, "return")) {
        if (lexer->token.kind != TOKEN_BREAK)
            last = parse_statement(parser);
        if (lexer_is(lexer, "=") || augmented_op(lexer))
            lexer_fail(lexer, lexer->token.start,
                       "only a name or one subscript of it can be assigned, as in x[i, j] = v");
        if (lexer->token.kind != TOKEN_BREAK && lexer->token.kind != TOKEN_END)
            lexer_expected(lexer, "an operator or the end of the statement");
        lexer_advance(lexer);
    }
    return last;
}

c32_value parse_body(struct parser *parser)
{
    parse_statements(parser);
    lexer_advance(&parser->lexer);
    return parse_expressions(parser);
}

void check_unpackings(struct parser *parser, int first)
{
    for (int i = first; i < parser->unpackings.count; i++) {
        const struct unpacking *each = &parser->unpackings.items[i];
        graph_call(parser->graph, each->position, "unpack",
                   (c32_value[]){each->value, graph_integer(parser->graph, each->names)}, 2);
    }
    parser->unpackings.count = first;
}

/* Returns the last statement. */
static struct statement parse_program(c32_graph *graph, const char *program)
{
    struct arena *arena = &graph->sticky.arena;
    if (!program)
        arena_fail(arena, STATUS_INVALID, "the program is NULL");
    const char *text = arena_copy(arena, program, strlen(program) + 1);
    struct parser parser = {.graph = graph, .lexer = lexer_start(arena, text)};
    struct statement last = parse_statements(&parser);
    if (parser.lexer.token.kind != TOKEN_END)
        lexer_fail(&parser.lexer, parser.lexer.token.start, "this return is outside any function");
    if (!last.value.id)
        arena_fail(arena, STATUS_INVALID, "the program is empty");
    last.value = as_op_argument(&parser, last.value);
    check_unpackings(&parser, 0);
    return last;
}

static void output_statement(c32_graph *graph, const struct statement *last)
{
    const struct lvalue *lvalues = last->lvalues.items;
    for (int i = 0; i < last->lvalues.count; i++) {
        int first = 0;
        while (strcmp(lvalues[first].name, lvalues[i].name) != 0)
            first++;
        if (first == i)
            graph_output(graph, lvalues[i].name, graph_symbol(graph, lvalues[i].name)->assigned);
    }
    if (last->lvalues.count)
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
