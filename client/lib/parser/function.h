/* `def` and `lambda`. A definition is only skimmed where it stands, and its body is parsed at each
 * use, so it sees the variables as they are then, as in Python. A call adds the body's nodes in
 * place. Only a function that is passed to an op, such as scan, becomes a function of the graph.
 *
 * Use this only inside GRAPH_GUARD; all its memory is the graph's. */
#pragma once

#include "client/lib/parser/expression.h"

/* Each starts at its keyword. The value stands for the function. */
c32_value parse_lambda(struct parser *parser);
c32_value parse_def(struct parser *parser, const char **name);

/* NULL if the value is no `def` or `lambda`. */
const struct definition *definition_of(const struct parser *parser, c32_value value);
c32_value call_definition(struct parser *parser, struct position position,
                          const struct definition *definition, const argument_list *arguments);
/* The value as an op takes it. Only a definition changes: it becomes a function of the graph. */
c32_value as_op_argument(struct parser *parser, c32_value value);

/* Finds a parameter or a variable, from the innermost function outwards. Its id is 0 if there is
 * none. */
c32_value find_variable(const struct parser *parser, const char *name);
/* Inside a function the variable is local. */
void assign_variable(struct parser *parser, const char *name, c32_value value);
