/* Positions that depend on data, for the ops that take masks or counts. Each of these may cut the
 * graph (graph/cut.h). They run on the thread that is lowering. */
#pragma once

#include "server/compiler/graph/op.h"

/* The flat indices of the nonzero elements, in C order. */
struct array true_positions(struct lowering *g, struct array mask);
/* Each index i of a vector of counts, counts[i] times. A negative count fails the run. */
struct array repeated_positions(struct lowering *g, struct array counts);

/* A tuple with an array for each axis of x: the indices of its nonzero elements. */
struct term nonzero_indices(struct lowering *g, struct array x);
/* Splits flat indices into an array for each axis of the shape. */
void unravel(struct lowering *g, struct array indices, const struct shape *shape,
             struct term *per_axis);
