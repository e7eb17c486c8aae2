/* Lowers one step of a stream, so that the results of all steps, laid end to end, are those of one
 * run on the whole signal. docs/internals/streams.md explains the design.
 *
 * Each term that depends on the stream has a *flow* (flow.h), and stands for the elements that are
 * new in this step. For an op with such operands:
 *
 *     probe.c       lowers it for a very long stream, and reach.c finds how far it reaches
 *     window.c      lowers it on its history and the new elements, and keeps what is new and final
 *     hints.c       hands it the state that it had at the end of the last step, if it asks
 *     selection.c   lowers it on the new elements, if it selects by a mask
 *     per_chunk.c   lowers it on the new elements alone, if it reaches too far for that, or if
 *                   roles.c finds that the program keeps that state itself
 *
 * The walk over the graph (graph/lower.c) calls this on its thread, and its arena owns it all. */
#pragma once

#include "server/compiler/graph/op.h"

/* Lowers an op as if there were no stream. It may change the arguments. */
typedef struct term op_lowering(struct lowering *g, const struct signature *signature,
                                struct term *arguments);

/* Sets g->stream, if some input is a chunk. The rest of this file is only for that case. */
void stream_begin(struct lowering *g, op_lowering *lower);
struct term stream_lower(struct lowering *g, const struct signature *signature,
                         struct term *arguments);
/* Labels an item that has been unpacked from an array, as in i, q = x.T. */
struct term stream_item(struct lowering *g, struct term array, struct term item);
/* Labels a function whose body uses x. */
void stream_capture(struct lowering *g, struct term *function, struct term x);

/* Refuses an appended output that the steps would not add up to. Returns what to store.
 * `carried` is its input, or -1 if it has none. */
struct term stream_output(struct lowering *g, struct term x, int carried,
                          struct stream_share *share);
/* Fills in result.stream, and returns the graph's outputs followed by the arrays of the state. */
const struct output *stream_end(struct lowering *g, const struct output *outputs);
