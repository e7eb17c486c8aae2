/* What one step of a stream leaves for the next: the history and state of its ops
 * (server/compiler/stream/state.h). A client holds it by a handle. It never changes, so a step that
 * fails leaves the stream where it was. On the loop's thread. */
#pragma once

#include "server/service/commands/run/invocation.h"

/* If the run has a state, makes its pieces further inputs of the invocation's graph, and binds
 * them. Call it once, in place of allocating the bindings. */
void stream_state_bind(struct job *job, struct invocation *invocation);

/* Describes a step. With the step's `outputs`, it also gives the client a handle to the new state.
 * NULL if the run is not a step of a stream. */
C32__V1__StreamProgress *stream_progress(struct job *job, const struct invocation *invocation,
                                         const struct lowered *lowered,
                                         struct device_array *const *outputs);
