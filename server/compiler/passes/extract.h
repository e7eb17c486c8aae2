/* The last step of lowering: copies the values that the outputs need into a program, and hoists the
 * loop invariants into a second one. It runs on the thread that is lowering, and allocates in that
 * lowering's arena. */
#pragma once

#include "server/compiler/program/builder.h"

/* Fills in result.program and result.hoisted. There is one output for each of the graph's. */
void extract_programs(struct lowering *g, const struct output *outputs);

/* Ends a stage (graph/cut.h) that computes `question`. Of what it computes on the way, it keeps the
 * expensive values that the `live` ones need, and adds them to g->kept. `live` is indexed by id,
 * and is overwritten. If `build` is false the stage has run already, so no program is made. */
struct cut *extract_stage(struct lowering *g, struct value *question, bool *live, bool build);
