/* Lowers an op on the new elements alone, and labels its results. That is right for a summary of
 * each chunk, such as a maximum or a spectrum, and for a program that carries its own tail. A
 * result that would pass for the whole signal's, and is not, gets an obstacle (flow.h).
 *
 * On the thread that is lowering. */
#pragma once

#include "server/compiler/stream/probe.h"

/* For an op that was not probed, or has no local result. */
struct term lower_per_chunk(struct lowering *g, const struct stream_call *call,
                            const struct probe *probe);
/* For an op with a local result that gets no history. Checks that the program has given it enough,
 * and that the chunk keeps its phase. */
struct term lower_on_block(struct lowering *g, const struct stream_call *call,
                           const struct probe *probe);
/* For a result that is not local, of an op whose others are. `computed` is false if it is only the
 * probe's, and `overlaps` if the op saw some samples that it has seen before. */
void label_side_result(struct lowering *g, const struct stream_call *call, struct term *y,
                       const struct probed *probed, bool computed, bool overlaps);
