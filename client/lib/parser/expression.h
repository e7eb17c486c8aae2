/* A precedence-climbing parser for Python's expressions. It adds nodes straight to a graph, with
 * no syntax tree in between. Use it only inside GRAPH_GUARD; all its memory is the graph's. */
#pragma once

#include "client/lib/graph/graph.h"
#include "client/lib/parser/lexer.h"

/* An `a, b = value` where only the server can check the number of items. */
struct unpacking {
    struct position position;
    c32_value value;
    int names;
};

/* Arguments, parameters or variables. A positional argument has no name. */
typedef LIST(struct named_value {
    const char *name;
    c32_value value;
}) argument_list;

struct parser {
    c32_graph *graph;
    struct lexer lexer;
    int depth;
    LIST(struct unpacking) unpackings;
    struct scope *scope; /* of the function whose body is being parsed (function.h), or NULL */
    int call_depth, calls;
};

c32_value parse_expression(struct parser *parser);
/* One expression, or several with commas between them, which make a tuple. */
c32_value parse_expressions(struct parser *parser);

/* Consumes `[index]`, starting at its bracket, and returns the index. */
c32_value parse_subscript(struct parser *parser);

/* Consumes the current token, which must be a name, and returns a copy of it. */
const char *parse_name(struct parser *parser);

/* Looks a name up as a variable, an input, a constant or a dtype. Otherwise adds it as an input. */
c32_value resolve_name(struct parser *parser, struct position position, const char *name);

/* If the current token is an augmented assignment such as `+=`, returns its op. Otherwise NULL. */
const char *augmented_op(const struct lexer *lexer);
