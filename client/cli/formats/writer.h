/* Writes an array to a file of any format: applies the location's options, and converts samples to
 * a dtype that the format holds. The caller owns the writer, and one thread at a time may use it.
 */
#pragma once

#include "client/cli/formats/core/codec.h"

/* Fails now, before any work is done, if the file cannot be made. See output.h for its fate. */
bool writer_open(struct writer *writer, const struct location *location);
/* `exponent` is that of a scaled array, and NULL for any other. */
bool writer_begin(struct writer *writer, const c32_type *type, const int *exponent,
                  struct metadata metadata);
/* Writes samples of the dtype given to writer_begin, each multiplied by 2^exponent. */
bool writer_write(struct writer *writer, const void *samples, size_t count, int exponent);
/* Flushes, and records a point that writer_roll_back can return to. */
bool writer_checkpoint(struct writer *writer);
/* After a failed write, goes back to the checkpoint, so that the file can still be finished. False
 * if there is none, or the file cannot be cut. */
bool writer_roll_back(struct writer *writer);
bool writer_finish(struct writer *writer);
