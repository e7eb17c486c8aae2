/* Downloads the results of a stream's steps, and writes them to the targets. state.h says which
 * thread owns what. */
#pragma once

#include "client/cli/stream/state.h"

/* Exits if a target cannot take what a stream gives. */
void stream_check_targets(const struct program *program);
/* Fills `outputs`. */
void stream_plan_outputs(struct stream *stream);
/* The writer thread, whose context is the stream. */
void *stream_write(void *context);
/* Finishes the files and delivers the carried values. Call it once the threads have ended. It also
 * gives a live stream's files their final names, so that a later failure cannot remove them. */
void stream_finish_outputs(struct stream *stream);
