/* What the parser of functions needs of that of statements. Use it only inside GRAPH_GUARD. */
#pragma once

#include "client/lib/parser/expression.h"

/* Consumes statements up to a `return`, and then what that returns. */
c32_value parse_body(struct parser *parser);

/* Adds the nodes that check parser->unpackings from that one on, and removes those. */
void check_unpackings(struct parser *parser, int first);
