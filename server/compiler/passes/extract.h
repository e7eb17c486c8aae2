/* The last step of lowering: copies the values that the outputs need into a program, and hoists the
 * loop invariants into a second one. It runs on the thread that is lowering, and allocates in that
 * lowering's arena. */
#pragma once

#include "server/compiler/program/builder.h"

/* Fills in result.program and result.hoisted. */
void extract_programs(struct lowering *g, const struct output *outputs, int count);

/* The same for a stage that computes `question` (graph/cut.h). Of what it computes on the way, it
 * keeps the expensive values that the `live` ones need. `live` is indexed by id, and is
 * overwritten. */
struct cut *extract_stage(struct lowering *g, struct value *question, bool *live);
