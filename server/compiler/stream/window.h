/* Gives an op its history, by the overlap-save method.
 *
 * The op is lowered as it always is, on a *window*: the end of the last window, and then the new
 * elements. Windows start at whole periods of the op, so it keeps its phase. Of the result we keep
 * what no earlier step gave and no later sample can change. The first window starts where the
 * stream does, and the last ends with it, so the op's own rules for its ends hold there.
 *
 * On the thread that is lowering. */
#pragma once

#include "server/compiler/stream/probe.h"

/* For a call whose operands are samples and lengths at one rate, and whose probe has a local
 * result. */
struct term lower_in_window(struct lowering *g, struct stream_call *call,
                            const struct probe *probe);

/* For such operands of any other op. Holds back the elements of those that are ahead of the
 * rest. */
void align_operands(struct lowering *g, struct stream_call *call);
