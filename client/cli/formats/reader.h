/* Reads an array from a file of any format, in pieces. The caller owns the reader, and one thread
 * at a time may use it. */
#pragma once

#include "client/cli/formats/core/codec.h"

/* Applies the location's options, so that `type` is what the reads will give. The location must
 * outlive the reader. Close it even if this fails. */
bool reader_open(struct reader *reader, const struct location *location);
/* Fewer than `count` samples only at the end. A file that ends before its shape does fails. */
bool reader_read(struct reader *reader, void *samples, size_t count, size_t *got);
/* The type to give the server. A real capture stays narrow, and is computed as float32. */
c32_type reader_sent_type(const struct reader *reader);
void reader_close(struct reader *reader);
