/* The last step of lowering: from all the values that were made to the programs that need them. */
#pragma once

#include "server/compiler/graph/emit.h"

/* Fills in result.program and result.setup. There is one output for each of the graph's. */
void assemble(struct lowering *g, const struct output *outputs);
