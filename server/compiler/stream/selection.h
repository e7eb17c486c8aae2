/* Selects from a stream by a mask, as x[mask] and flatnonzero(mask) do. The results of all steps
 * are one long array, so later ops get their history as on any other. But it has no regular pace.
 *
 * On the thread that is lowering. */
#pragma once

#include "server/compiler/stream/flow.h"

/* If the call is x[flatnonzero(mask)] or the like, gives it the mask for an index, which can be
 * lined up with x. Otherwise it gives any such index as places in the chunk. */
void respell_found_indices(struct lowering *g, const struct signature *signature,
                           struct term *arguments);

bool is_selection(const struct stream_call *call);
/* For such a call, once its operands are aligned. Indices count from the stream's start, unless the
 * program needs those of the chunk. */
struct term lower_selection(struct lowering *g, const struct stream_call *call);
