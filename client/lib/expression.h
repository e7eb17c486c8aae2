/* Parses Python's expressions straight into a graph. Only inside the graph's guard. */
#pragma once

#include "client/lib/graph.h"
#include "client/lib/lexer.h"

/* An `a, b = value` whose number of items only the server can tell. */
struct unpacking {
    struct place place;
    c32_value value;
    int names;
};

struct parser {
    c32_graph *graph;
    struct lexer lexer;
    int depth;
    LIST(struct unpacking) unpackings;
};

/* One expression, or several with commas between them, which make a tuple. */
c32_value parse_expressions(struct parser *parser);

/* Steps over the current token, which must be a name, and gives a copy of it. */
const char *parse_name(struct parser *parser);

/* What a name means here: a variable, an input, a constant, a dtype, or else a new input. */
c32_value resolve_name(struct parser *parser, struct place place, const char *name);

/* The op of the current token if that is `+=` or its like, and otherwise NULL. */
const char *augmented_op(const struct lexer *lexer);
