/* Decides which sources a stream cuts into chunks, and describes its steps to the server. On the
 * main thread, and each function exits on failure. */
#pragma once

#include "client/cli/program/program.h"

/* The type of a source's chunk of that many rows. */
c32_type chunk_type(const struct source *source, int64_t rows);
/* The rows of the first chunk, as far as they are known before it is read. */
int64_t first_chunk_rows(const struct program *program);

/* Marks the sources that are cut, and returns a stream of them for the caller to free. It loads no
 * source. */
c32_stream *chunks_open(c32_conn *conn, struct program *program);

/* The next step, with a type for each chunk in place of its data, so that it can be explained. */
c32_job *chunks_sketch_step(c32_stream *stream, const struct program *program, int64_t rows,
                            bool last);
