/* The last step of lowering: from all the values that were made to the programs that need them. */
#pragma once

#include "server/compiler/program/builder.h"

/* Fills in result.program and result.hoisted. There is one output for each of the graph's. */
void extract_programs(struct lowering *g, const struct output *outputs);
