/* Selects from a stream by a mask, as x[mask] and flatnonzero(mask) do. The results of all steps
 * are one long array, so later ops get their history as on any other. But it has no regular pace.
 *
 * On the thread that is lowering. */
#pragma once

#include "server/compiler/stream/flow.h"

bool is_selection(const struct stream_call *call);
/* For such a call, once its operands are aligned. Indices count from the stream's start, unless the
 * program needs those of the chunk. */
struct term lower_selection(struct lowering *g, const struct stream_call *call);
