/* c32ctl eval --chunk: a program over a source of any length, in constant memory. */
#pragma once

#include "client/cli/stream/state.h"

c32_type stream_first_chunk(const struct program *program);
/* Makes the job the step for a chunk of that length, and binds the counters. The position must
 * last until the job is sent. */
void stream_mark_step(const struct program *program, c32_job *job,
                      const struct stream_position *position, int64_t rows);

/* Connects, runs and delivers. */
struct run_summary stream_run(struct program *program);
