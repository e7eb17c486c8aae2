/* c32ctl eval --chunk: runs a program over a source of any length, in constant memory. Each
 * chunk is one step. Called on the main thread, which starts and joins a reader thread and a
 * writer thread. The caller keeps the program. */
#pragma once

#include "client/cli/stream/state.h"

/* The type of the source's first chunk. Only the last chunk can be shorter. */
c32_type stream_first_chunk(const struct program *program);
/* Marks the job as the step for a chunk of that many rows, and binds `iteration` and `offset`.
 * `position` must stay valid until the job is sent. */
void stream_mark_step(const struct program *program, c32_job *job,
                      const struct stream_position *position, int64_t rows);

/* Connects to the server, runs every chunk, and writes the results to the targets. */
struct run_summary stream_run(struct program *program);
