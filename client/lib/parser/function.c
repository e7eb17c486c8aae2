#include "client/lib/parser/function.h"

#include <string.h>

#include "client/lib/parser/statement.h"

enum {
    MAX_CALL_DEPTH = 32,
    MAX_CALLS = 1 << 16, /* a few lines could otherwise ask for billions */
};

/* What a definition is to an op that does not take functions, and so in its error message. */
static const char placeholder[] = "a function";

struct definition {
    const char *name;
    struct position position;
    c32_value value;
    argument_list parameters; /* each with its default, or with an id of 0 */
    struct scope *scope;      /* where it was defined */
    bool is_lambda;
    struct lexer body;
    const char *end; /* the token after the body */
};

/* The parameters and variables of one call. */
struct scope {
    argument_list variables;
    struct scope *outer; /* NULL at the program's top level, whose variables are the graph's */
};

/* ---- Variables ---- */

static struct named_value *find_in(const argument_list *list, const char *name)
{
    for (int i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return &list->items[i];
    return NULL;
}

c32_value find_variable(const struct parser *parser, const char *name)
{
    for (const struct scope *scope = parser->scope; scope; scope = scope->outer) {
        const struct named_value *local = find_in(&scope->variables, name);
        if (local)
            return local->value;
    }
    const struct symbol *symbol = graph_symbol(parser->graph, name);
    return !symbol ? (c32_value){0} : symbol->assigned.id ? symbol->assigned : symbol->input;
}

void assign_variable(struct parser *parser, const char *name, c32_value value)
{
    struct named_value *local = parser->scope ? find_in(&parser->scope->variables, name) : NULL;
    if (local)
        local->value = value;
    else if (parser->scope)
        list_push(parser->lexer.arena, &parser->scope->variables, {name, value});
    else
        graph_assign(parser->graph, name, value);
}

/* ---- Definitions ---- */

static void expect(struct lexer *lexer, const char *symbol)
{
    if (!lexer_accept(lexer, symbol))
        lexer_expected(lexer, arena_format(lexer->arena, "'%s'", symbol));
}

/* Consumes the parameters, and the symbol after them. */
static void parse_parameters(struct parser *parser, argument_list *parameters, const char *closing)
{
    struct lexer *lexer = &parser->lexer;
    while (!lexer_is(lexer, closing)) {
        const char *at = lexer->token.start;
        struct named_value parameter = {.name = parse_name(parser)};
        if (find_in(parameters, parameter.name))
            lexer_fail(lexer, at, "there are two parameters '%.64s'", parameter.name);
        if (lexer_accept(lexer, "="))
            parameter.value = parse_expression(parser);
        else if (parameters->count && parameters->items[parameters->count - 1].value.id)
            lexer_fail(lexer, at, "a parameter without a default follows one that has one");
        list_push(lexer->arena, parameters, parameter);
        if (!lexer_accept(lexer, ","))
            break;
    }
    expect(lexer, closing);
}

static bool at_end_of_statement(const struct lexer *lexer)
{
    return lexer->token.kind == TOKEN_END || lexer->token.kind == TOKEN_BREAK;
}

/* `brackets` were open before the expression. The commas between the parameters of an inner lambda
 * do not end it. */
static void skip_expression(struct lexer *lexer, int brackets)
{
    for (int lambdas = 0; !at_end_of_statement(lexer) && lexer->open_brackets >= brackets;
         lexer_advance(lexer)) {
        if (lexer->open_brackets > brackets)
            continue;
        if (lambdas == 0 && (lexer_is(lexer, ",") || lexer_is(lexer, ":")))
            return;
        lambdas += lexer_is(lexer, "lambda") - lexer_is(lexer, ":");
    }
}

/* Of the line that the current token is on. */
static size_t indentation(const struct lexer *lexer)
{
    const char *line = lexer->token.start;
    while (line > lexer->text && !strchr("\r\n", line[-1]))
        line--;
    return strspn(line, " \t");
}

/* A body ends with its first `return`. Any line before that must be indented further than the
 * `def`, whose line is indented by `outer`. */
static void skip_body(struct lexer *lexer, const struct definition *definition, size_t outer)
{
    bool starts_line = false;
    for (int open = 1; open > 0 || !at_end_of_statement(lexer); lexer_advance(lexer)) {
        bool is_break = lexer->token.kind == TOKEN_BREAK;
        if (lexer->token.kind == TOKEN_END ||
            (starts_line && !is_break && indentation(lexer) <= outer))
            lexer_fail(lexer, definition->position.at, "the body of %.64s must end with a return",
                       definition->name);
        if (starts_line &&
            (lexer_is(lexer, "if") || lexer_is(lexer, "for") || lexer_is(lexer, "while")))
            lexer_fail(lexer, lexer->token.start,
                       "there are no if, for and while statements: use where, scan and while_loop");
        starts_line = is_break && *lexer->token.start != ';';
        open += lexer_is(lexer, "def") - lexer_is(lexer, "return");
    }
}

static struct definition *begin_definition(struct parser *parser)
{
    struct definition *definition = arena_new(parser->lexer.arena, struct definition, 1);
    definition->position = lexer_position(&parser->lexer);
    definition->scope = parser->scope;
    lexer_advance(&parser->lexer);
    return definition;
}

static c32_value end_definition(struct parser *parser, struct definition *definition)
{
    definition->end = parser->lexer.token.start;
    definition->value = graph_text(parser->graph, placeholder);
    list_push(parser->lexer.arena, &parser->graph->definitions, definition);
    return definition->value;
}

c32_value parse_lambda(struct parser *parser)
{
    int brackets = parser->lexer.open_brackets;
    struct definition *definition = begin_definition(parser);
    definition->name = "the lambda";
    definition->is_lambda = true;
    parse_parameters(parser, &definition->parameters, ":");
    definition->body = parser->lexer;
    skip_expression(&parser->lexer, brackets);
    return end_definition(parser, definition);
}

c32_value parse_def(struct parser *parser, const char **name)
{
    size_t outer = indentation(&parser->lexer);
    struct definition *definition = begin_definition(parser);
    *name = definition->name = parse_name(parser);
    expect(&parser->lexer, "(");
    parse_parameters(parser, &definition->parameters, ")");
    expect(&parser->lexer, ":");
    definition->body = parser->lexer;
    skip_body(&parser->lexer, definition, outer);
    return end_definition(parser, definition);
}

const struct definition *definition_of(const struct parser *parser, c32_value value)
{
    const argument *text = value.id ? graph_argument(parser->graph, value) : NULL;
    if (!text || text->value_case != C32__V1__ARGUMENT__VALUE_TEXT ||
        strcmp(text->text, placeholder) != 0)
        return NULL;
    for (int i = parser->graph->definitions.count - 1; i >= 0; i--)
        if (parser->graph->definitions.items[i]->value.id == value.id)
            return parser->graph->definitions.items[i];
    return NULL;
}

/* ---- Calls ---- */

static struct scope *bind_parameters(struct parser *parser, struct position position,
                                     const struct definition *definition,
                                     const argument_list *arguments)
{
    struct lexer *lexer = &parser->lexer;
    const argument_list *parameters = &definition->parameters;
    struct scope *scope = arena_new(lexer->arena, struct scope, 1);
    scope->outer = definition->scope;
    for (int i = 0; i < arguments->count; i++) {
        const char *name = arguments->items[i].name;
        if (!name && i >= parameters->count)
            lexer_fail(lexer, position.at, "too many arguments for %.64s", definition->name);
        name = name ? name : parameters->items[i].name;
        if (!find_in(parameters, name))
            lexer_fail(lexer, position.at, "%.64s has no parameter '%.64s'", definition->name,
                       name);
        if (find_in(&scope->variables, name))
            lexer_fail(lexer, position.at, "%.64s is given twice", name);
        list_push(lexer->arena, &scope->variables, {name, arguments->items[i].value});
    }
    for (int i = 0; i < parameters->count; i++) {
        if (find_in(&scope->variables, parameters->items[i].name))
            continue;
        if (!parameters->items[i].value.id)
            lexer_fail(lexer, position.at, "%.64s is missing from the call of %.64s",
                       parameters->items[i].name, definition->name);
        list_push(lexer->arena, &scope->variables, parameters->items[i]);
    }
    return scope;
}

c32_value call_definition(struct parser *parser, struct position position,
                          const struct definition *definition, const argument_list *arguments)
{
    if (parser->call_depth == MAX_CALL_DEPTH)
        lexer_fail(&parser->lexer, position.at,
                   "calls are nested more than %d deep: a function cannot call itself",
                   MAX_CALL_DEPTH);
    if (++parser->calls > MAX_CALLS)
        lexer_fail(&parser->lexer, position.at, "the program makes more than %d calls", MAX_CALLS);
    struct parser inner = *parser;
    inner.scope = bind_parameters(parser, position, definition, arguments);
    inner.lexer = definition->body;
    inner.call_depth++;
    c32_value result = definition->is_lambda ? parse_expression(&inner) : parse_body(&inner);
    if (inner.lexer.token.start != definition->end)
        lexer_expected(&inner.lexer, "an operator or the end of the function");
    parser->calls = inner.calls;
    parser->unpackings = inner.unpackings;
    return result;
}

c32_value as_op_argument(struct parser *parser, c32_value value)
{
    const struct definition *definition = definition_of(parser, value);
    if (!definition)
        return value;
    c32_graph *graph = parser->graph;
    struct position position = definition->position;
    int count = 0, unpackings = parser->unpackings.count;
    while (count < definition->parameters.count && !definition->parameters.items[count].value.id)
        count++;

    c32_value parameters = graph_begin_function(graph, position, (size_t)count);
    argument_list arguments = {0};
    for (int i = 0; i < count; i++)
        list_push(parser->lexer.arena, &arguments,
                  {.value = graph_item(graph, position, parameters, (size_t)i)});
    c32_value result = call_definition(parser, position, definition, &arguments);
    check_unpackings(parser, unpackings);
    return graph_end_function(graph, position, parameters, result);
}
