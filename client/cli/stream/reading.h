/* The reader thread of a stream, which reads the sources in step and uploads their chunks. state.h
 * says which thread owns what. */
#pragma once

#include "client/cli/stream/state.h"

/* The reader thread mallocs it, and the main thread frees it and consumes its arrays. */
struct stream_chunk {
    int64_t rows;
    bool last;
    c32_array arrays[]; /* by source; not set if it has no rows */
};

/* The thread's function, whose context is the stream. */
void *stream_read(void *context);
