/* Selects from a stream by a mask, as x[mask] and flatnonzero(mask) do. The results of all steps
 * are one long array, so later ops get their history as on any other. But it has no regular rate.
 *
 * On the thread that is lowering. */
#pragma once

#include "server/compiler/stream/flow.h"

/* Rewrites x[flatnonzero(mask)] and the like as x[mask], since a mask can be aligned with x. Where
 * the two differ in rate or shape, it makes the indices count from the chunk's start instead. */
void rewrite_found_indices(struct lowering *g, const struct signature *signature,
                           struct term *arguments);

bool is_selection(const struct stream_call *call);
/* For such a call, once its operands are aligned. Indices count from the stream's start, unless the
 * program needs those of the chunk. */
struct term lower_selection(struct lowering *g, const struct stream_call *call);
