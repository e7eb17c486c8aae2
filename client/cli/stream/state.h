/* The state that a stream's three threads share. stream_run owns it. reading.c has the reader
 * thread, stream.c the main thread, and results.c the writer thread.
 *
 * A stream from a file fails as any command does, and leaves no output. One from a pipe is
 * "live": its samples cannot be read again, so a failure or a signal only ends it early, and its
 * outputs keep the results of every chunk that was written whole. */
#pragma once

#include <jansson.h>
#include <stdatomic.h>

#include "client/cli/program/program.h"
#include "client/cli/stream/queue.h"

/* How many chunks have been run, and their rows. */
struct stream_position {
    int64_t iteration, offset;
};

/* The results of one chunk. The main thread mallocs it, and the writer thread frees it. */
struct step_results {
    struct stream_position after;
    struct remote_array outputs[];
};

struct stream_output {
    bool carried;
    /* Carried, and its handle is taken at each step: a live stream may have to end with this value.
     * The writer thread releases it. */
    bool held;

    /* Main thread only: the type of an appended output, or dtype 0 before it has one. */
    c32_type appended;

    /* The writer thread's, until it ends. */
    bool downloaded;            /* at each step, for a file */
    struct buffer next;         /* from the step that is being written */
    struct buffer written;      /* from the last whole step, if it is held */
    int64_t length;             /* along axis 0, of all whole steps */
    struct remote_array sample; /* the description of an appended result, with rows if any had */
};

struct stream {
    c32_conn *conn;
    struct program *program;
    bool live;
    int64_t total_rows;
    int64_t period; /* each step but the last takes a multiple of this many rows */
    size_t output_count;
    struct stream_output *outputs;
    struct bounded_queue chunks; /* of malloc'ed struct stream_chunk; NULL ends it */
    struct bounded_queue steps;  /* of struct step_results; NULL ends it */

    /* The first failure of a live stream. Only the thread that sets `status` writes `cause`. */
    atomic_int status;
    char cause[1024];

    /* The main thread's. */
    pthread_t reader, writer;
    bool reading, writing; /* those threads have not been joined */
    c32_stream *steps_on_server;
    c32_job *latest; /* the last step that ran */
    struct stream_position position;
    bool broken;    /* a step failed, so later chunks are dropped */
    json_t *warned; /* a set of the warnings shown so far, with their digits removed */
    int64_t repeats;

    /* The writer thread's, until it ends. */
    struct step_results *written; /* the last whole step; NULL before the first */
    bool *begun, *write_failed;   /* by target */
};

/* On any thread. Dies, unless the stream is live: then it stops the reading, and returns. */
__attribute__((format(printf, 3, 4))) void stream_fail(struct stream *stream, int exit_status,
                                                       const char *format, ...);
/* stream_fail, with the signal that has arrived as the cause. */
void stream_fail_by_signal(struct stream *stream);
/* Calls stream_fail with c32_error(), unless the status is C32_OK. True if it is. */
bool stream_check(struct stream *stream, c32_status status);

/* On any thread. Dies if there is no memory. */
void *stream_allocate(size_t size);

/* Gives a 0-d type one axis of length 1, so that a number from each chunk makes a vector. */
c32_type stream_with_axis(c32_type type);
