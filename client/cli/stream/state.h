/* What the threads of a stream share. stream.c reads and runs, and stream_output.c writes.
 *
 * A stream from a file fails as any command does, and leaves nothing. One from a pipe is "live":
 * its samples cannot be read again, so a failure or a signal only ends it early, and its outputs
 * keep the results of every chunk that was written whole. */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "client/cli/program/program.h"
#include "client/cli/stream/queue.h"

/* What `iteration` and `offset` stand for. */
struct stream_position {
    int64_t iteration, offset;
};

/* The results of one chunk. From malloc. */
struct step_results {
    struct stream_position after;
    struct remote_array outputs[];
};

struct stream_output {
    bool carried;
    /* Carried, but not consumed by the next step: a live stream may have to end with this value.
     * The writing thread releases it. */
    bool held;

    /* The main thread's. An appended output's type, with its length so far. */
    c32_type appended;

    /* The writing thread's, until it ends. */
    bool downloaded;       /* at each step, for a file */
    struct buffer next;    /* from the step that is being written */
    struct buffer written; /* from the last whole step, if it is held */
    int64_t length;        /* along axis 0, of all whole steps */
};

struct stream {
    c32_conn *conn;
    struct program *program;
    struct source *source;
    bool live;
    int64_t total_rows;
    size_t output_count;
    struct stream_output *outputs;
    struct bounded_queue chunks; /* of struct chunk from malloc; NULL ends it */
    struct bounded_queue steps;  /* of struct step; NULL ends it */

    /* The first failure of a live stream. Only the thread that sets `status` writes `cause`. */
    atomic_int status;
    char cause[1024];

    /* The main thread's. */
    pthread_t reader, writer;
    bool reading, writing; /* those threads have not been joined */
    c32_prepared *prepared;
    struct stream_position position;
    bool broken;    /* a step failed, so later chunks are dropped */
    json_t *warned; /* its keys are the warnings that were shown, less their numbers */
    int64_t repeats;

    /* The writing thread's, until it ends. */
    struct step_results *written; /* the last whole step; NULL before the first */
    bool *write_failed;           /* by target */
};

/* On any thread. Dies, unless the stream is live: then it stops the reading, and returns. */
__attribute__((format(printf, 3, 4))) void stream_fail(struct stream *stream, int exit_status,
                                                       const char *format, ...);
/* stream_fail, with the signal that has arrived as the cause. */
void stream_fail_by_signal(struct stream *stream);
/* Likewise with c32_error(), unless the status is C32_OK. True if it is. */
bool stream_check(struct stream *stream, c32_status status);

/* A number for each chunk makes a vector. */
c32_type stream_with_axis(c32_type type);
