/* Turns a graph that the client has asked to repeat (Run.loop) into a loop. The graph has been
 * lowered as one step, so its carried inputs serve as the loop's parameters, and its outputs as the
 * next carries. It runs on the thread that is lowering, and allocates in that lowering's arena.
 *
 * A loop's types and shapes are static. So a step that changes those of a carried value, or that is
 * cut (graph/cut.h), stays as it is, and the service runs it alone. */
#pragma once

#include "server/compiler/program/builder.h"

/* Takes one output for each of the graph's. Returns those of the last step, having set
 * result.repeats, or else the same ones. */
const struct output *repeat_step(struct lowering *g, const struct output *outputs);
