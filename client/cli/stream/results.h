/* Downloads the results of a stream's steps, and writes them to the targets. state.h says which
 * thread owns what. */
#pragma once

#include "client/cli/stream/state.h"

/* Checks the targets, and fills `outputs`. */
void stream_plan_outputs(struct stream *stream);
/* The writing thread, whose context is the stream. */
void *stream_write(void *context);
/* Once the threads have ended. A live stream's files are in place after it, whatever follows. */
void stream_finish_outputs(struct stream *stream);
